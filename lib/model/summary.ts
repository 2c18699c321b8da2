import { isDeepStrictEqual } from 'node:util';
import { channelOf } from '../features/descriptors/descriptor.js';
import { layoutOf, vectorLength } from '../features/levels.js';
import { ARCS, type Architecture } from '../features/neighbour-graph.js';
import type { Settings } from '../features/settings.js';
import type { OutputKind } from '../features/stages/output.js';
import type { Intensity } from '../images/intensity.js';
import type { CoderKind } from '../learn/coder.js';
import { encoderOf, type ModelDefinition, preparationOf, type TaskName } from './schema.js';

export interface LevelSummary {
  descriptor: string;
  /** In a multichannel model: the channel that its stream reads, counted from 1. */
  channel?: number | 'all';
  level: number;
  coder: CoderKind;
  /** The width of the rows that are coded, after any PCA. */
  inputs: number;
  words: number;
  /** Zero without LDA. */
  topics: number;
  output: OutputKind;
  /** The level's columns of the feature vector, before any final projection: from the first, up to the second. */
  columns: [number, number];
}

/** A class, and what training chose for it. */
export type ClassSummary = { label: string } & Record<string, string | number>;

export interface ModelSummary {
  formatVersion: number;
  hash: string;
  task: TaskName;
  preset: string;
  dimensions: number;
  /** For regions and clouds: the least score of a detection. */
  threshold?: number;
  /** For a multichannel model: how many channels an image must have. */
  channels?: number;
  /** Unless the model learned from ordinary 8-bit pictures: the range of their samples. */
  intensity?: Intensity;
  levels: LevelSummary[];
  classes: ClassSummary[];
  settings: Partial<Settings>;
}

function architectureName(architecture: Architecture): string {
  const arc = ARCS.findIndex((one) => isDeepStrictEqual(one, architecture));
  if (arc >= 0) return `Arc${arc + 1}`;
  return architecture[0].length > 1
    ? `${architecture.length} free parts`
    : `partitions ${architecture}`;
}

function summariseClasses(definition: ModelDefinition): ClassSummary[] {
  if (definition.task === 'encode') return [];
  if (definition.task === 'cloud') {
    return definition.cloud.classifiers.map(({ architecture, radius, positive }, index) => ({
      label: definition.cloud.classes[index],
      architecture: architectureName(architecture),
      radius,
      models: positive.roots.rows,
    }));
  }
  const { classes, choices } = definition.classifier;
  return choices.map(({ depth, weight, cost }, index) => {
    return {
      label: classes[index],
      levels: depth + 1,
      levelWeight: weight,
      cost: Number(cost.toPrecision(3)),
    };
  });
}

export function summarise(
  definition: ModelDefinition,
  hash: string,
  formatVersion: number,
): ModelSummary {
  const { task, preset, settings } = definition;
  const { intensity } = preparationOf(definition);
  const encoder = encoderOf(definition) ?? { streams: [] };
  const levels = layoutOf(encoder).map(
    ({ descriptor, level: { coder, topics, output }, depth, start, end }): LevelSummary => ({
      descriptor: descriptor.kind,
      ...channelOf(descriptor),
      level: depth,
      coder: coder.kind,
      inputs: coder.mixture.means.cols,
      words: coder.mixture.means.rows,
      topics: topics?.lda.alpha.length ?? 0,
      output: output.kind,
      columns: [start, end],
    }),
  );
  return {
    formatVersion,
    hash,
    task,
    preset,
    dimensions: vectorLength(encoder),
    ...('detector' in definition && { threshold: definition.detector.threshold }),
    ...(intensity?.channels && { channels: intensity.channels.length }),
    ...(intensity && { intensity: structuredClone(intensity) }),
    levels,
    classes: summariseClasses(definition),
    settings: structuredClone(settings),
  };
}
