// Cloud words on VOC 2005: L-KMEANS as level 0 of a hyperfeature stack, beside the usual coders
// with as many words. Every stack has the same SIFT, upper levels and SVM.
//   node bench/reproduce/cloud-words.ts

import path from 'node:path';
import type { Settings } from 'hyperfeatures';
import { fitSvm } from 'hyperfeatures/kernels';
import {
  addColumnSums,
  argMax,
  type Matrix,
  mean,
  range,
  rowOf,
  type SparseMatrix,
  takeRows,
  zeros,
} from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { collect } from '../../dist/datasets/examples.js';
import { describe } from '../../dist/features/descriptors/descriptor.js';
import { ARCS } from '../../dist/features/neighbour-graph.js';
import type { Nodes } from '../../dist/features/nodes.js';
import { planInput } from '../../dist/features/plan.js';
import { pool } from '../../dist/features/stages/pooling.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { decodeImage, workingImage } from '../../dist/images/working.js';
import { code, learnCoder } from '../../dist/learn/coder.js';
import { resolveSettings } from '../../dist/model/presets.js';
import { contextFor } from '../../dist/runtime/context.js';
import { Job } from '../../dist/runtime/job.js';
import { stackRows } from '../../dist/runtime/shared.js';
import { rank, rankingFigures } from '../../dist/scoring/metrics.js';
import { latentKMeans } from '../../dist/tasks/cloud/latent-kmeans.js';
import { cloudsOf } from '../../dist/tasks/cloud/scenes.js';
import { nearestAmong, searchAll } from '../../dist/tasks/cloud/search.js';
import { type ReproduceOptions, table } from './shared.ts';

const WORDS = [200, 100, 100];
const SAMPLE = { images: 100, rowsEach: 500 };
const SOFT = { temperature: 8, cutoff: 0.01 };
const ITERATIONS = 8;

const job = Job.start({}).inline();
const context = contextFor(job.backend);
const { preparation, descriptor } = planInput(resolveSettings('paper', 'classify', {}) as Settings);

interface Variant {
  name: string;
  /** The coder of the levels that are not cloud words. Cloud words are soft under a 'gmm'. */
  kind: 'vq' | 'gmm';
  cloud?: { arc: number; radius: number };
}

const VARIANTS: Variant[] = [
  { name: 'VQ', kind: 'vq' },
  { name: 'hard cloud words, Arc3, t = 16', kind: 'vq', cloud: { arc: 3, radius: 16 } },
  { name: 'hard cloud words, Arc4, t = 16', kind: 'vq', cloud: { arc: 4, radius: 16 } },
  { name: 'hard cloud words, Arc4, t = 12', kind: 'vq', cloud: { arc: 4, radius: 12 } },
  { name: 'GMM', kind: 'gmm' },
  { name: 'soft cloud words, Arc3, t = 48', kind: 'gmm', cloud: { arc: 3, radius: 48 } },
  { name: 'soft cloud words, Arc4, t = 16', kind: 'gmm', cloud: { arc: 4, radius: 16 } },
];

async function load(list: string) {
  const examples = await collect(list);
  const images = [];
  for (const { image } of examples)
    images.push(await decodeImage(`${image}`, preparation, DEFAULT_LIMITS));
  return { images, labels: examples.map(({ label }) => `${label}`) };
}

type Images = Awaited<ReturnType<typeof load>>;
type Image = Images['images'][number];

/** From the features of one level to their votes. */
type Coding = (features: Nodes) => SparseMatrix;

const siftOf = (image: Image) => describe(context, descriptor, workingImage(context, image), zeros);

/** Votes in proportion to exp(-d² / width). A width of zero gives the nearest word the only one. */
function votesFrom({ data, rows, cols }: Matrix, width: number): SparseMatrix {
  const votes = context.sparse('cloud votes', rows, cols);
  for (let row = 0, end = 0; row < rows; row++) {
    const nearest = nearestAmong(data, row * cols, cols);
    const limit = data[nearest] - width * Math.log(SOFT.cutoff);
    const first = end;
    let total = 0;
    for (let word = 0, at = row * cols; word < cols; word++, at++) {
      if (at !== nearest && data[at] >= limit) continue;
      votes.indices[end] = word;
      votes.data[end] = at === nearest ? 1 : Math.exp((data[nearest] - data[at]) / width);
      total += votes.data[end++];
    }
    for (let entry = first; entry < end; entry++) votes.data[entry] /= total;
    votes.offsets[row + 1] = end;
  }
  return votes;
}

async function learnCloudWords(sample: Image[], { kind, cloud }: Required<Variant>, seed: number) {
  const random = new Random(seed);
  const members = sample.map((image) => {
    const nodes = siftOf(image).values;
    const roots = random.choose(SAMPLE.rowsEach, nodes.rows);
    return { scene: { size: image.working, nodes }, roots };
  });
  const geometry = { descriptor, architecture: ARCS[cloud.arc - 1], radius: cloud.radius };
  const options = { geometry, configurations: 1, iterations: ITERATIONS, seed };
  const { anchors, history } = await latentKMeans(job, members, WORDS[0], {
    ...options,
    objective: 'sum',
  });
  // As in soft VQ, but from the variance of a whole cloud, because its parts overlap.
  const variance = Math.min(...history) / (sample.length * SAMPLE.rowsEach * anchors.roots.cols);
  const width = kind === 'gmm' ? 2 * SOFT.temperature * variance : 0;
  return (features: Nodes) =>
    votesFrom(searchAll(context, cloudsOf(features, geometry), anchors), width);
}

/** Takes an image up through some levels. Gives their histograms, and the next level's features. */
function climb(image: Image, stack: Coding[]) {
  let features: Nodes = siftOf(image);
  const histograms = stack.flatMap((coding) => {
    const votes = coding(features);
    const sums = new Float64Array(votes.cols);
    addColumnSums(votes, sums);
    features = pool(context, { grids: features.grids, values: votes }, [3, 3, 3], 'root');
    return Array.from(sums, (total) => Math.sqrt(total / votes.rows));
  });
  return { histograms, features };
}

async function learnStack(images: Image[], variant: Variant, seed: number): Promise<Coding[]> {
  const random = new Random(seed);
  const sample = Array.from(random.choose(SAMPLE.images, images.length), (index) => images[index]);
  const { kind, cloud } = variant;
  const stack: Coding[] = cloud ? [await learnCloudWords(sample, { ...variant, cloud }, seed)] : [];
  for (const words of WORDS.slice(stack.length)) {
    const parts = sample.map((image) => {
      const { values } = climb(image, stack).features;
      return takeRows(values, random.choose(SAMPLE.rowsEach, values.rows));
    });
    const plan = { ...SOFT, kind, words, varianceFloor: 0.2, stopWord: false };
    const rounds = { iterations: ITERATIONS, tolerance: 0, seed };
    const coder = await learnCoder(job, await stackRows(parts), { ...plan, ...rounds });
    stack.push(({ values }) => code(context, coder, values));
  }
  return stack;
}

interface Rows {
  rows: Matrix;
  labels: string[];
}

function leading(vectors: number[][], cols: number): Matrix {
  const matrix = zeros(vectors.length, cols);
  for (const [row, vector] of vectors.entries()) rowOf(matrix, row).set(vector.slice(0, cols));
  return matrix;
}

/** 1 - the area under the ROC curve, averaged over the classes. */
async function missRate(training: Rows, test: Rows, cost: number): Promise<number> {
  const rates: number[] = [];
  for (const label of new Set(training.labels)) {
    const sides = training.labels.map((own) => own === label);
    const svm = await fitSvm(training.rows, sides, { cost, balance: true, tolerance: 0.1 });
    const ranking = rank(await svm.scores(test.rows), (row) => test.labels[row] === label);
    rates.push(rankingFigures(ranking, new Float32Array(test.rows.rows).fill(1))?.missRate ?? 1);
  }
  return mean(rates);
}

const COSTS = [0.1, 0.3, 1, 3, 10];
const FOLDS = 3;

/** The miss rates in cross-validation and on the test set, at the C that the first chooses. */
async function judge(training: Rows, test: Rows): Promise<number[]> {
  const part = (isIn: (row: number) => boolean): Rows => {
    const chosen = range(training.rows.rows).filter(isIn);
    return {
      rows: takeRows(training.rows, chosen),
      labels: chosen.map((row) => training.labels[row]),
    };
  };
  const validated = COSTS.map(() => 0);
  for (const fold of range(FOLDS)) {
    const [kept, held] = [part((row) => row % FOLDS !== fold), part((row) => row % FOLDS === fold)];
    for (const [index, cost] of COSTS.entries()) {
      validated[index] += (await missRate(kept, held, cost)) / FOLDS;
    }
  }
  const best = argMax(validated.map((rate) => -rate));
  return [validated[best], await missRate(training, test, COSTS[best])];
}

async function missRatesOf(variant: Variant, sets: Images[], seed: number): Promise<number[]> {
  const stack = await learnStack(sets[0].images, variant, seed);
  const vectors = sets.map(({ images }) => images.map((image) => climb(image, stack).histograms));
  const rates: number[] = [];
  for (const cols of [WORDS[0], vectors[0][0].length]) {
    const [training, test] = sets.map(({ labels }, set) => ({
      rows: leading(vectors[set], cols),
      labels,
    }));
    rates.push(...(await judge(training, test)));
  }
  return rates;
}

export async function compareCloudWords({ data, seeds }: ReproduceOptions): Promise<string> {
  const listOf = (name: string) => load(path.join(data, 'voc2005', name));
  const sets = [await listOf('train.csv'), await listOf('test.csv')];
  const rows: string[][] = [];
  for (const variant of VARIANTS) {
    const runs: number[][] = [];
    for (const seed of seeds) runs.push(await missRatesOf(variant, sets, seed));
    const means = runs[0].map((_, index) => mean(runs.map((run) => run[index])));
    rows.push([variant.name, ...means.map((rate) => (100 * rate).toFixed(2))]);
  }
  const header = ['level 0', 'levels 0-2'].flatMap((levels) => [
    `${levels}, CV`,
    `${levels}, test`,
  ]);
  const caption = `Mean miss rate on VOC 2005 in %, with ${WORDS.join('-')} words.`;
  return `${caption}\n\n${table(['level-0 coder', ...header], rows)}`;
}
