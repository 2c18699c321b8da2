// The values that settings have when they are not given. docs/settings.md lists them.

import { invalid } from '../base/errors.js';
import { oneOf } from '../base/options.js';
import { type Settings, settingsShape } from '../features/settings.js';

const DEFAULT: Settings = {
  coder: 'gmm',
  words: [260, 260],
  topics: [0],
  size: 'auto',
  trim: false,
  dimensions: 0,
  seed: 0,
  descriptor: 'sift',
  colour: [80],
  colourWeight: 0.5,
  layers: 10,
  layersPerOctave: 3,
  stride: 8,
  cellSize: 4,
  patchSize: 30,
  epsilon: 0.01,
  rootSift: true,
  neighbourhood: ['3x3x3'],
  pca: [64, 32],
  whitening: [0],
  coordinates: [0.3],
  temperature: [1.5, 3],
  cutoff: 0.01,
  varianceFloor: [0.1, 0.4],
  squareRoots: true,
  stopWord: true,
  ignoreBlanks: 'texture',
  outputs: ['histogram'],
  spatialPyramid: ['1x1'],
  outputWeights: [1],
  mirror: 0,
  finalWhitening: 0.5,
  document: 'neighbourhood',
  region: 'auto',
  regionStride: 'auto',
  labelBy: 'auto',
  falseAlarmsPerImage: 0.1,
  architecture: 'auto',
  partitions: [],
  freeParts: 0,
  radius: 'auto',
  models: 128,
  configurations: 5,
  objective: 'nearest',
  regression: 'joint',
  basisWidth: 0.3,
  ridge: 0.1,
  cost: 'auto',
  loss: 'squared-hinge',
  balance: true,
  levelWeights: [0.5, 1],
  memory: 512,
  online: false,
  passes: 1,
  sampleImages: 500,
  sampleRows: 100_000,
  iterations: 20,
  tolerance: 1e-4,
};

export const PRESETS = {
  default: DEFAULT,
  fast: { ...DEFAULT, coder: 'vq', words: [300, 200], colour: [64], pca: [0], coordinates: [0] },
  accurate: {
    ...DEFAULT,
    words: [256],
    colour: [16],
    colourWeight: 0.4,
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
    ...DEFAULT,
    words: [48],
    colour: [8],
    colourWeight: 0.4,
    size: '168x84',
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
    ...DEFAULT,
    words: [200, 100, 100, 100],
    colour: [0],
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
    architecture: 4,
    radius: 60,
    models: 256,
    objective: 'sum',
    regression: 'mixture',
    basisWidth: 3,
    ridge: 1,
  },
} satisfies Record<string, Settings>;

export type Preset = keyof typeof PRESETS;

export const preset = oneOf(Object.keys(PRESETS) as Preset[]);

/** What the task 'cloud' changes in any preset: the pyramid of the cloud features paper. */
export const CLOUD: Partial<Settings> = {
  descriptor: 'phog',
  layers: 5,
  layersPerOctave: 2,
  stride: 10,
  epsilon: 0.005,
  rootSift: false,
  iterations: 3,
};

/** What the task 'regions' changes. A region's label must not depend on where in the image it is. */
const REGIONS: Partial<Record<Preset, Partial<Settings>>> & { all: Partial<Settings> } = {
  all: { coordinates: [0], trim: false },
  // Local brightness is what best tells a flaw from a knot in the texture.
  default: { colourWeight: 1 },
  fast: { colourWeight: 1 },
  // There are some hundred regions to an image, so each gets a shorter vector.
  accurate: { words: [32, 16], colour: [8], pca: [48, 32], mirror: 0 },
};

const NOT_BY_LEVEL = ['levelWeights', 'partitions', 'colour'];

export function resolveSettings(
  name: Preset,
  task: string,
  overrides: Partial<Settings>,
): Settings {
  const given = Object.entries(overrides).filter(
    ([setting, value]) => setting in settingsShape && value !== undefined,
  );
  const settings: Settings = {
    ...PRESETS[name],
    ...(task === 'cloud' && CLOUD),
    ...(task === 'regions' && { ...REGIONS.all, ...REGIONS[name] }),
    // Given words are all that the vector holds, unless colour is given too.
    ...(overrides.words && { colour: [0] }),
    ...Object.fromEntries(given),
  };

  // Topics for more levels than the preset has ask for those levels.
  if (!overrides.words) {
    const { words, topics } = settings;
    settings.words = [...words, ...topics.slice(words.length).map(() => words[words.length - 1])];
  }

  const levels = settings.words.length;
  for (const [setting, value] of given) {
    if (!Array.isArray(value) || value.length <= levels || NOT_BY_LEVEL.includes(setting)) continue;
    throw invalid(setting, `at most one value for each of the ${levels} levels of words`, value);
  }
  return settings;
}
