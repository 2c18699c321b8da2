import { channelOf } from '../features/descriptors/descriptor.js';
import { layoutOf, vectorLength } from '../features/levels.js';
import type { OutputKind } from '../features/stages/output.js';
import type { Intensity } from '../images/intensity.js';
import type { CoderKind } from '../learn/coder.js';
import type { TaskSummary } from '../tasks/task.js';
import type { ModelDefinition } from './schema.js';
import { hashOfEncoder } from './schema.js';
import { type Settings, settingsOfTask, type TaskName, taskOf } from './tasks.js';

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

export interface ModelSummary extends Omit<TaskSummary, 'preparation'> {
  formatVersion: number;
  hash: string;
  /** Absent if the model has no feature vector. */
  encoderHash?: string;
  task: TaskName;
  preset: string;
  dimensions: number;

  /** For a multichannel model: how many channels an image must have. */
  channels?: number;
  /** Unless the model learned from ordinary 8-bit pictures: the range of their samples. */
  intensity?: Intensity;
  levels: LevelSummary[];

  settings: Partial<Settings>;
}

export function summarise(
  definition: ModelDefinition,
  hash: string,
  formatVersion: number,
): ModelSummary {
  const { task, preset, settings } = definition;
  const {
    preparation: { intensity },
    ...ofTask
  } = taskOf(task).summarise(definition);
  const encoder = definition.encoder ?? { streams: [] };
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
    ...(definition.encoder && { encoderHash: hashOfEncoder(definition.encoder) }),
    task,
    preset,
    dimensions: vectorLength(encoder),

    ...(intensity?.channels && { channels: intensity.channels.length }),
    ...(intensity && { intensity: structuredClone(intensity) }),
    levels,
    ...ofTask,
    settings: structuredClone(settingsOfTask(task, settings)),
  };
}
