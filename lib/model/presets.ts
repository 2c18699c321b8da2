// What each preset changes in the settings' defaults. docs/settings.md lists them.

import { invalid } from '../base/errors.js';
import { oneOf } from '../base/options.js';
import { defaultsOf, namesOf } from '../base/settings.js';
import { USUAL_CELL_SIZE } from '../features/descriptors/sift.js';
import { LEVELS, VECTOR } from '../features/settings.js';
import {
  SETTING_GROUPS,
  type Settings,
  settingsOfTask,
  settingsShape,
  type TaskName,
  taskOf,
} from './tasks.js';

export const PRESETS = {
  default: {},
  fast: { coder: 'vq', words: [300, 200], colour: [64], pca: [0], coordinates: [0] },
  accurate: {
    words: [256],
    colour: [16],
    layers: 8,
    layersPerOctave: 2,
    stride: 4,
    epsilon: 0.005,
    neighbourhood: ['4x4x3'],
    pca: [64, 48],
    coordinates: [1],
    temperature: [1.3, 2],
    varianceFloor: [0.02, 0.2],
    ignoreBlanks: 'none',
    outputs: ['fisher'],
    mirror: 0.7,
  },
  search: {
    words: [48],
    colour: [8],
    colourWeight: 0.4,
    size: '168x84',
    cellSize: 4,
    trim: true,
    dimensions: 256,
    layers: 6,
    stride: 4,
    epsilon: 0.02,
    pca: [32],
    coordinates: [0],
    temperature: [1],
    varianceFloor: [0.05],
    ignoreBlanks: 'all',
    outputs: ['fisher'],
    sampleImages: 2048,
  },
  paper: {
    words: [200, 100, 100, 100],
    colour: [0],
    cellSize: 4,
    epsilon: 0.005,
    rootSift: false,
    pca: [0],
    coordinates: [0],
    varianceFloor: [0.2],
    ignoreBlanks: 'none',
    temperature: [1],
    cutoff: 0.001,
    squareRoots: false,
    cost: 'svm-light',
    loss: 'hinge',
    balance: false,
    levelWeights: [1],
  },
} satisfies Record<string, Partial<Settings>>;

export type Preset = keyof typeof PRESETS;

/** What rotation invariance changes in `all` presets, and then in each one by name. */
const INVARIANT: { [Name in Preset | 'all']?: Partial<Settings> } = {
  all: { coordinates: [0] },
  // The mirror image is no longer encoded, and its time goes to a second level.
  accurate: { words: [256, 64], colour: [64, 32], epsilon: 0.01, temperature: [2] },
};

export const preset = oneOf(Object.keys(PRESETS) as Preset[]);

/** The lists that have a value for each level of `words`. The colour stream has its own levels. */
const BY_LEVEL = namesOf(LEVELS, VECTOR).filter((name) => name !== 'colour');

/** Whoever gives one of these has said how direction and position are to count. */
const SETTINGS_OF_POSITION = ['coordinates', 'mirror', 'spatialPyramid', 'neighbourhood'] as const;

/** What the user's settings mean for those that they leave out. */
const impliedBy = (given: Partial<Settings>): Partial<Settings> => ({
  // Given words are all that the vector holds, unless colour is given too.
  ...(given.words && { colour: [0] }),
  // A given stride is not halved.
  ...(given.stride && { cellSize: USUAL_CELL_SIZE }),
  ...(SETTINGS_OF_POSITION.some((name) => given[name] !== undefined) && { invariance: 'none' }),
  // A checkpoint must find the same settings when it resumes.
  ...(given.online && { invariance: 'none' }),
});

/** The task's settings. The user's own come first, then the task's for the preset, then the preset's. */
export function resolveSettings(name: Preset, task: TaskName, overrides: Partial<Settings>) {
  const given = Object.entries(overrides).filter(
    ([key, value]) => key in settingsShape && value !== undefined,
  );
  const { presets, choosesInvariance } = taskOf(task);
  if (overrides.invariance === 'auto' && !choosesInvariance) {
    throw invalid(
      'invariance',
      `none or rotation, since the task ${task} cannot validate it`,
      'auto',
    );
  }
  const settings: Settings = {
    ...defaultsOf(...SETTING_GROUPS),
    ...PRESETS[name],
    ...(overrides.invariance === 'rotation' && { ...INVARIANT.all, ...INVARIANT[name] }),
    ...presets?.all,
    ...presets?.[name],
    ...impliedBy(overrides),
    ...Object.fromEntries(given),
  };

  // Topics for more levels than the preset has ask for those levels.
  if (!overrides.words) {
    const { words, topics } = settings;
    settings.words = [...words, ...topics.slice(words.length).map(() => words[words.length - 1])];
  }

  const levels = settings.words.length;
  for (const [key, value] of given) {
    if (!Array.isArray(value) || value.length <= levels || !BY_LEVEL.includes(key)) continue;
    throw invalid(key, `at most one value for each of the ${levels} levels of words`, value);
  }
  return settingsOfTask(task, settings);
}
