// Every setting of training, once: its type, its limits and its line of help. The library's
// options, the command's flags and the record in a model file all come from this table.

import { z } from 'zod';
import { flag, integer, number, oneOf, seed } from '../base/options.js';
import { CODERS } from '../learn/coder.js';
import type { TaskName } from '../model/schema.js';
import { REGRESSIONS } from '../tasks/cloud/basis.js';
import { OBJECTIVES } from '../tasks/cloud/search.js';
import { OUTPUTS } from './stages/output.js';
import { DOCUMENTS } from './stages/topics.js';

const MAX_LEVELS = 16;

const listed = <T>(value: T | readonly T[]) => (Array.isArray(value) ? value : [value]);

/** One value, or one for each level. */
function perLevel<Item extends z.ZodType>(item: Item) {
  return z.preprocess(
    listed<z.input<Item>>,
    z.array(item, `1 to ${MAX_LEVELS} values`).min(1).max(MAX_LEVELS),
  );
}

const orAuto = (schema: z.ZodNumber, expected: string) =>
  z.union([schema, z.literal('auto')], `${expected}, or auto`);

const pattern = (expression: RegExp, expected: string) =>
  z.string(expected).toLowerCase().regex(expression);

const image = {
  size: pattern(
    /^([1-9]\d{0,4}x[1-9]\d{0,4}|native|auto)$/,
    'like 320x240, native or auto',
  ).describe(
    'what images are scaled down to fit; auto is 320x240, or more if annotations are small',
  ),
  trim: flag().describe('cut plain borders off each image first'),
  descriptor: oneOf(['sift', 'phog', 'own']).describe(
    "the base feature: sift, phog, or own for the caller's feature maps",
  ),
  layers: integer(1, 64).describe('layers in the image pyramid'),
  layersPerOctave: integer(1, 16).describe('pyramid layers for each halving of the image'),
  stride: integer(1, 1024).describe('pixels between patches'),
  cellSize: integer(1, 64).describe('the side of a SIFT cell in pixels; a patch is 4 cells wide'),
  patchSize: integer(4, 256).describe('the side of a PHOG patch in pixels'),
  epsilon: number(0, 10).describe('the contrast below which a descriptor fades to zero'),
  rootSift: flag().describe('take square roots of descriptors'),
};

const levels = {
  words: perLevel(integer(1, 65_536)).describe(
    "each level's codebook size; one number gives a plain bag of words",
  ),
  coder: oneOf(CODERS).describe('how a level codes its features: vq, soft-vq or gmm'),
  colour: perLevel(integer(0, 65_536)).describe(
    "each level's codebook size in a second stream, on local colours; 0 for none, as when only words are given",
  ),
  colourWeight: number(0.001, 100).describe("the length of each colour level's output"),
  topics: perLevel(integer(0, 4096)).describe('LDA topics for each level; 0 for none'),
  document: oneOf(DOCUMENTS).describe('what LDA takes as a document: neighbourhood or image'),
  neighbourhood: perLevel(pattern(/^([1-9]\d?x){2}[1-9]$/, 'like 3x3x3')).describe(
    'the pooling extent in x, y and scale, for each level',
  ),
  pca: perLevel(integer(0, 4096)).describe(
    'principal components to keep before coding, for each level; 0 codes features as they are',
  ),
  whitening: perLevel(number(0, 1)).describe('how far PCA equalises variances, for each level'),
  coordinates: perLevel(number(0, 100)).describe(
    "the weight of a node's x, y and scale, appended before coding, for each level; 0 for none",
  ),
  temperature: perLevel(number(0.001, 1e6)).describe(
    'divides the log-likelihoods of soft coders, for each level',
  ),
  cutoff: number(1e-12, 1).describe("the least vote of a soft coder, as a share of a node's best"),
  varianceFloor: perLevel(number(1e-6, 100)).describe(
    "a Gaussian's least variance, as a share of the mean, for each level",
  ),
  squareRoots: flag().describe('take square roots of pooled and output histograms'),
  stopWord: flag().describe("delete level 0's word for uniform noise (vq and soft-vq)"),
  ignoreBlanks: oneOf(['none', 'texture', 'all']).describe(
    'where blank patches have next to no vote: none, texture (not in the colour stream) or all',
  ),
};

const vector = {
  outputs: perLevel(oneOf(OUTPUTS)).describe("each level's output: histogram, vlad or fisher"),
  spatialPyramid: perLevel(
    pattern(/^[1-8]x[1-8](\+[1-8]x[1-8]){0,3}$/, 'like 1x1+2x2+1x3'),
  ).describe('the columns and rows of cells that each get an output, for each level'),
  outputWeights: perLevel(number(0.001, 100)).describe("the length of each level's output"),
  mirror: number(0, 1).describe(
    "the weight of the mirror image's vector, which is averaged in; at 1, left and right are alike",
  ),
  dimensions: integer(0, 4096).describe(
    'the length of a learned projection of the final vector; 0 for none',
  ),
  finalWhitening: number(0, 1).describe('how far the final projection equalises variances'),
};

const learning = {
  seed: seed.describe('the same seed and images give the same model'),
  sampleImages: integer(1, 1e6).describe('the most images that codebooks are learned from'),
  iterations: integer(1, 10_000).describe('the most rounds of k-means or EM'),
  tolerance: number(0, 1).describe('the relative change at which k-means and EM stop'),
  memory: integer(1, 8000).describe('megabytes of training rows to hold'),
};

const codebooks = {
  sampleRows: integer(1, 1e7).describe('the most features that a codebook is learned from'),
  online: flag().describe('learn all levels together from every image, in constant memory'),
  passes: integer(1, 1000).describe('passes over the images, when online'),
};

const svm = {
  cost: z
    .union(
      [number(1e-9, 1e9), oneOf(['auto', 'svm-light'])],
      'a positive number, auto or svm-light',
    )
    .describe(
      "the SVM's C: auto to cross-validate it, svm-light for that program's rule, or a number",
    ),
  loss: oneOf(['squared-hinge', 'hinge']).describe("the SVM's loss: squared-hinge or hinge"),
  balance: flag().describe('let every class count equally, however few examples it has'),
  levelWeights: perLevel(number(0.01, 100)).describe(
    'weights of the higher levels to try for each class',
  ),
};

const regions = {
  region: orAuto(integer(1, 65_536), 'a number of pixels').describe(
    "the side of a region, in the working image's pixels; auto is 96, or less for small annotations",
  ),
  regionStride: orAuto(integer(1, 65_536), 'a number of pixels').describe(
    'pixels between regions; auto is a quarter of their side',
  ),
};

const detections = {
  labelBy: oneOf(['auto', 'centre', 'overlap']).describe(
    'what labels a region or patch: centre, overlap, or auto for overlap if annotations are small',
  ),
  falseAlarmsPerImage: number(0, 1e6).describe('what the threshold of detections is chosen for'),
};

const cloud = {
  architecture: z
    .union([integer(1, 4), z.literal('auto')], '1, 2, 3, 4 or auto')
    .describe(
      "a cloud's parts: 1 none, 2 details, 3 context, 4 both, or auto to choose for each class",
    ),
  partitions: z
    .preprocess(listed<number>, z.array(integer(0, 11), 'a list').max(12))
    .describe('in place of an architecture, the partitions (0 to 11) that give a part each'),
  freeParts: integer(0, 16).describe(
    'in place of an architecture, parts that may be any neighbour',
  ),
  radius: z
    .union([number(1, 4096), z.literal('auto')], 'a number of pixels, or auto')
    .describe("how far a cloud's parts may be from its root, or auto to choose for each class"),
  models: integer(1, 4096).describe("L-KMEANS's K: the models of each class"),
  configurations: integer(1, 64).describe(
    "L-KMEANS's M: a model's positive anchors, and its negative ones",
  ),
  objective: oneOf(OBJECTIVES).describe(
    "L-KMEANS's cost: of the nearest anchor, or the sum over all",
  ),
  regression: oneOf(REGRESSIONS).describe(
    'one joint regression on all anchors, or a mixture of one a model',
  ),
  basisWidth: number(0.01, 100).describe(
    "the width of the regression's Gaussians, in mean squared distances",
  ),
  ridge: number(0, 1e6).describe("the penalty on the regression's weights"),
};

export const settingsShape = {
  ...image,
  ...levels,
  ...vector,
  ...learning,
  ...codebooks,
  ...svm,
  ...regions,
  ...detections,
  ...cloud,
};

type SettingsSchema = z.ZodObject<typeof settingsShape>;

export type Settings = z.output<SettingsSchema>;

/** The settings that override a preset's. docs/settings.md describes each. */
export type SettingsOptions = Partial<z.input<SettingsSchema>>;

const WITH_LEVELS: TaskName[] = ['encode', 'classify', 'regions'];

const group = (heading: string, shape: Partial<typeof settingsShape>, tasks?: TaskName[]) => ({
  heading,
  names: Object.keys(shape) as (keyof Settings)[],
  tasks,
});

/** Without `tasks`, a group serves every one. */
export const SETTING_GROUPS = [
  group('The image', image),
  group('The levels (the last value of a list serves every higher level)', levels, WITH_LEVELS),
  group('The vector', vector, WITH_LEVELS),
  group('Learning', learning),
  group('Learning the levels', codebooks, WITH_LEVELS),
  group('The SVMs of classify and regions', svm, ['classify', 'regions']),
  group('Regions', regions, ['regions']),
  group('The detections of regions and cloud', detections, ['regions', 'cloud']),
  group('Clouds', cloud, ['cloud']),
];

/** Those of the given settings that a task does not read. */
export const unusedSettings = (task: TaskName, given: SettingsOptions): string[] =>
  SETTING_GROUPS.filter(({ tasks }) => tasks && !tasks.includes(task))
    .flatMap(({ names }) => names)
    .filter((name) => given[name] !== undefined);
