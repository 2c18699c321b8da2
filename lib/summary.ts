import { MODEL_FORMAT, type ModelDefinition } from './formats/model-schema.js';
import { outputLength, vectorLength } from './hyperfeatures/levels.js';
import type { Settings } from './settings.js';
import type { CoderKind } from './stages/coder.js';

export interface LevelSummary {
  descriptor: string;
  level: number;
  coder: CoderKind;
  words: number;
  /** The width of the rows that are coded, after any PCA. */
  inputs: number;
  /** The level's columns of the feature vector: from the first, up to the second. */
  columns: [number, number];
}

export interface ModelSummary {
  formatVersion: number;
  hash: string;
  task: ModelDefinition['task'];
  preset: string;
  dimensions: number;
  levels: LevelSummary[];
  settings: Partial<Settings>;
}

export function summarise(definition: ModelDefinition, hash: string): ModelSummary {
  const { task, preset, settings, encoder } = definition;
  let end = 0;
  const levels = encoder.streams.flatMap(({ descriptor, levels }) =>
    levels.map((level, index): LevelSummary => {
      const { rows: words, cols: inputs } = level.coder.mixture.means;
      const columns: [number, number] = [end, end + outputLength(level)];
      end = columns[1];
      const coder = level.coder.kind;
      return { descriptor: descriptor.kind, level: index, coder, words, inputs, columns };
    }),
  );
  const formatVersion = MODEL_FORMAT.version;
  const dimensions = vectorLength(encoder);
  return {
    formatVersion,
    hash,
    task,
    preset,
    dimensions,
    levels,
    settings: structuredClone(settings),
  };
}
