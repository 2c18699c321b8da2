// The settings that decide an encoder.

import { flag, integer, number, oneOf } from '../base/options.js';
import { orAuto, pattern, perLevel, setting, type ValuesOf } from '../base/settings.js';
import { CODERS } from '../learn/coder.js';
import type { LEARNING } from '../learn/settings.js';
import { BASE_DESCRIPTORS, descriptorSettings } from './descriptors/descriptor.js';
import { epsilonSchema } from './descriptors/kind.js';
import { USUAL_CELL_SIZE } from './descriptors/sift.js';
import { OUTPUTS } from './stages/output.js';
import { DOCUMENTS } from './stages/topics.js';

const choices = (names: readonly string[]) => names.join(', ');

export const SIZE = {
  heading: 'The working size',
  settings: {
    size: setting(
      pattern(/^([1-9]\d{0,4}x[1-9]\d{0,4}|native|auto)$/, 'like 320x240, native or auto'),
      'auto',
      'what images are scaled down to fit; auto is 320x240, or what the annotations need',
    ),
  },
};

export const INVARIANCE = {
  heading: 'Orientation',
  settings: {
    invariance: setting(
      oneOf(['none', 'rotation', 'auto']),
      'none',
      'rotation makes turned and mirrored images alike; with auto, classify finds out by validation whether they should be',
    ),
  },
};

export const IMAGE = {
  heading: 'The image',
  settings: {
    trim: setting(flag(), false, 'cut plain borders off each image first'),
    descriptor: setting(
      oneOf(BASE_DESCRIPTORS),
      'sift',
      `the base feature: ${choices(BASE_DESCRIPTORS)}; own is the caller's feature maps`,
    ),
    layers: setting(integer(1, 64), 10, 'layers in the image pyramid'),
    layersPerOctave: setting(integer(1, 16), 3, 'pyramid layers for each halving of the image'),
    stride: setting(integer(1, 1024), 8, 'pixels between patches'),
    ...descriptorSettings,
    epsilon: setting(epsilonSchema, 0.01, 'the contrast below which a descriptor fades to zero'),
    rootSift: setting(flag(), true, 'take square roots of descriptors'),
  },
};

export const LEVELS = {
  heading: 'The levels (the last value of a list serves every higher level)',
  settings: {
    words: setting(
      perLevel(integer(1, 65_536)),
      [260, 260],
      "each level's codebook size; one number gives a plain bag of words",
    ),
    coder: setting(oneOf(CODERS), 'gmm', `how a level codes its features: ${choices(CODERS)}`),
    colour: setting(
      perLevel(integer(0, 65_536)),
      [80],
      "each level's codebook size in a second stream, on local colours; 0 for none, as when only words are given",
    ),
    colourWeight: setting(
      orAuto(number(0.001, 100), 'a number'),
      'auto',
      "the length of each colour level's output; auto is 0.5 for histograms and 0.4 for other outputs, unless validation finds better for classify",
    ),
    topics: setting(perLevel(integer(0, 4096)), [0], 'LDA topics for each level; 0 for none'),
    document: setting(
      oneOf(DOCUMENTS),
      'neighbourhood',
      `what LDA takes as a document: ${choices(DOCUMENTS)}`,
    ),
    neighbourhood: setting(
      perLevel(pattern(/^([1-9]\d?x){2}[1-9]$/, 'like 3x3x3')),
      ['3x3x3'],
      'the pooling extent in x, y and scale, for each level',
    ),
    pca: setting(
      perLevel(integer(0, 4096)),
      [64, 32],
      'principal components to keep before coding, for each level; 0 codes features as they are',
    ),
    whitening: setting(
      perLevel(number(0, 1)),
      [0],
      'how far PCA equalises variances, for each level',
    ),
    coordinates: setting(
      perLevel(number(0, 100)),
      [0.3],
      "the weight of a node's x, y and scale, appended before coding, for each level; 0 for none",
    ),
    temperature: setting(
      perLevel(number(0.001, 1e6)),
      [1.5, 3],
      'divides the log-likelihoods of soft coders, for each level',
    ),
    cutoff: setting(
      number(1e-12, 1),
      0.01,
      "the least vote of a soft coder, as a share of a node's best",
    ),
    varianceFloor: setting(
      perLevel(number(1e-6, 100)),
      [0.1, 0.4],
      "a Gaussian's least variance, as a share of the mean, for each level",
    ),
    squareRoots: setting(flag(), true, 'take square roots of pooled and output histograms'),
    stopWord: setting(flag(), true, "delete level 0's word for uniform noise (vq and soft-vq)"),
    ignoreBlanks: setting(
      oneOf(['none', 'texture', 'all']),
      'texture',
      'where blank patches have next to no vote: none, texture (not in the colour stream) or all',
    ),
  },
};

export const VECTOR = {
  heading: 'The vector',
  settings: {
    outputs: setting(
      perLevel(oneOf(OUTPUTS)),
      ['histogram'],
      `each level's output: ${choices(OUTPUTS)}`,
    ),
    spatialPyramid: setting(
      perLevel(pattern(/^[1-8]x[1-8](\+[1-8]x[1-8]){0,3}$/, 'like 1x1+2x2+1x3')),
      ['1x1'],
      'the columns and rows of cells that each get an output, for each level',
    ),
    outputWeights: setting(perLevel(number(0.001, 100)), [1], "the length of each level's output"),
    mirror: setting(
      number(0, 1),
      0,
      "the weight of the mirror image's vector, which is averaged in; at 1, left and right are alike",
    ),
    dimensions: setting(
      integer(0, 4096),
      0,
      'the length of a learned projection of the final vector; 0 for none',
    ),
    finalWhitening: setting(number(0, 1), 0.5, 'how far the final projection equalises variances'),
  },
};

export const CLUSTERING = {
  heading: 'Clustering',
  settings: {
    sampleImages: setting(integer(1, 1e6), 500, 'the most images that codebooks are learned from'),
    iterations: setting(integer(1, 10_000), 20, 'the most rounds of k-means or EM'),
    tolerance: setting(number(0, 1), 1e-4, 'the relative change at which k-means and EM stop'),
  },
};

const CODEBOOKS = {
  heading: 'Learning the levels',
  settings: {
    sampleRows: setting(
      integer(1, 1e7),
      100_000,
      'the most features that a codebook is learned from',
    ),
    online: setting(
      flag(),
      false,
      'learn all levels together from every image, in constant memory',
    ),
    passes: setting(integer(1, 1000), 1, 'passes over the images, when online'),
  },
};

/** The settings that belong to an encoder, and go with it to another model. */
export const ENCODER_GROUPS = [SIZE, INVARIANCE, IMAGE, LEVELS, VECTOR, CLUSTERING, CODEBOOKS];

export type ImageSettings = ValuesOf<typeof SIZE | typeof INVARIANCE | typeof IMAGE>;
export type EncoderSettings = ValuesOf<(typeof ENCODER_GROUPS)[number] | typeof LEARNING>;

/** The patches of the cloud features paper. */
export const PHOG_PYRAMID = {
  descriptor: 'phog',
  cellSize: USUAL_CELL_SIZE,
  layers: 5,
  layersPerOctave: 2,
  stride: 10,
  epsilon: 0.005,
  rootSift: false,
} satisfies Partial<ImageSettings>;
