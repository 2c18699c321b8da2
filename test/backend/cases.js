// One case for each kernel, from which agreement.test.js and binding.test.js are driven.
//
// `shapes` are the arbitraries of a call's sizes and options. `run(backend, shape, random)` makes
// arguments of exactly the size that the kernel needs, calls it, and returns numbers to compare.

import * as fc from 'fast-check';
import {
  ORIENTATIONS,
  PHOG_LENGTH,
  SIFT_CELLS,
  SIFT_LENGTH,
  SUBSPACE_RANK,
} from '../../dist/backend/backend.js';
import {
  applyAffine,
  nearest,
  posteriors,
  randomWords,
  sparseOutput,
  unwritten,
} from '../support/backends.js';
import { cloudShapes, matches, randomAnchors, randomClouds } from '../support/clouds.js';
import { dot, matrixOf, randomMatrix, rowsOf, times, uniform } from '../support/numbers.js';

const upTo = (max, min = 1) => fc.integer({ min, max });

/** A layer whose patches have a clear direction, so that rounding does not decide their pose. */
function noisySlope(random, rows, cols) {
  const angle = 2 * Math.PI * random.next();
  const shade = (x, y) => (x * Math.cos(angle) + y * Math.sin(angle) + random.next()) / 8;
  return matrixOf(times(rows, (y) => times(cols, (x) => shade(x, y))));
}

/** Past every vector width, tile and block. */
const size = upTo(70);

/** Rows that are dense, far from the origin, or sparse; and words to go with them. */
const rowShapes = {
  rows: size,
  cols: size,
  words: upTo(140),
  kind: fc.constantFrom({ offset: 0 }, { offset: 1e4 }, { offset: 0, sparse: true }),
};

const rowsFor = ({ rows, cols, kind }, random) => randomMatrix(random, rows, cols, kind);

const wordsFor = ({ words, cols, kind, gaussian }, random) =>
  randomWords(random, words, cols, { ...kind, gaussian });

const topicShapes = {
  rows: upTo(9),
  words: size,
  topics: upTo(140),
  alpha: fc.constantFrom(1e-3, 0.05, 2),
  sparse: fc.boolean(),
};

/** Peaked topics, so that a document soon uses only a few. */
function topicProblem({ rows, words, topics, alpha, sparse }, random) {
  const beta = randomMatrix(random, words, topics);
  beta.data = beta.data.map((value) => 1e-6 + value ** 30);
  return {
    topics: { beta, alpha: uniform(random, topics, alpha, 2 * alpha) },
    documents: randomMatrix(random, rows, words, { sparse }),
    gamma: randomMatrix(random, rows, topics, { offset: 0.1 }),
  };
}

const zeroed = (matrix) => ({ ...matrix, data: matrix.data.fill(0) });

const gridShapes = { columns: upTo(30), rows: upTo(14), depth: upTo(20) };

const convolutionShapes = {
  ...gridShapes,
  outputs: upTo(40),
  side: fc.constantFrom(1, 3),
  isRectified: fc.boolean(),
};

const gridFor = ({ columns, rows, depth }, random) => ({
  data: uniform(random, columns * rows * depth, -1, 1),
  columns,
  rows,
  depth,
});

function convolutionFor({ depth, outputs, side, isRectified }, random) {
  const rows = side * side * depth;
  const weights = { data: uniform(random, rows * outputs, -1, 1), rows, cols: outputs };
  return { weights, bias: uniform(random, outputs, -1, 1), side, isRectified };
}

export const CASES = {
  mixChannels: {
    shapes: {
      rows: upTo(5),
      cols: size,
      channels: upTo(4),
      total: upTo(1, 0),
      type: fc.constantFrom([Uint8Array, 255], [Uint16Array, 65535], [Float32Array, 1]),
    },
    tolerance: 1e-6,
    run(backend, { rows, cols, channels, total, type: [Samples, white] }, random) {
      const data = Samples.from(uniform(random, rows * cols * channels, 0, white));
      const out = unwritten(rows, cols);
      backend.mixChannels(
        { data, channels },
        { total, green: 0.6, blue: -0.3, white, opaque: white },
        out,
      );
      return out;
    },
  },

  shrink: {
    shapes: {
      rows: size,
      cols: size,
      moreRows: upTo(90, 0),
      moreCols: upTo(90, 0),
      top: upTo(3, 0),
    },
    tolerance: 1e-5,
    run(backend, { rows, cols, moreRows, moreCols, top }, random) {
      const out = unwritten(rows, cols);
      const height = rows + 2 * top;
      backend.shrink(randomMatrix(random, height + moreRows, cols + moreCols), out, {
        top,
        height,
      });
      return out;
    },
  },

  signedLogarithm: {
    shapes: { rows: upTo(3), cols: size, scale: fc.constantFrom(0, 0.1, 1e6) },
    tolerance: 1e-5,
    run(backend, { rows, cols, scale }, random) {
      const values = randomMatrix(random, rows, cols, { offset: -0.5 });
      backend.signedLogarithm(values, scale);
      return values;
    },
  },

  squareRoots: {
    shapes: { rows: upTo(3), cols: size },
    tolerance: 1e-6,
    run(backend, { rows, cols }, random) {
      const { data } = unwritten(rows, cols);
      backend.squareRoots(randomMatrix(random, rows, cols), 0.01, data);
      return data;
    },
  },

  filterLines: {
    shapes: { lines: upTo(3), depth: size, taps: upTo(5), spare: upTo(6, 0), outputs: upTo(9) },
    tolerance: 1e-5,
    run(backend, { lines, depth, taps, spare, outputs }, random) {
      const firsts = new Int32Array(outputs).map(() => random.below(spare + 1));
      const filter = { firsts, weights: randomMatrix(random, outputs, taps) };
      const out = unwritten(lines, outputs * depth);
      backend.filterLines(randomMatrix(random, lines, (taps + spare) * depth), depth, filter, out);
      return out;
    },
  },

  orientationCells: {
    shapes: {
      left: upTo(3, 0),
      top: upTo(3, 0),
      stride: upTo(6),
      columns: upTo(20),
      rows: upTo(4),
      side: upTo(9),
    },
    tolerance: 2e-5,
    run(backend, { side, ...grid }, random) {
      const span = (count) => (count - 1) * grid.stride + side;
      const layer = randomMatrix(
        random,
        grid.top + span(grid.rows),
        grid.left + span(grid.columns),
      );
      const { data } = unwritten(grid.rows * grid.columns, ORIENTATIONS);
      backend.orientationCells(layer, grid, side, data);
      return data;
    },
  },

  gatherWindows: {
    shapes: {
      rows: upTo(5),
      columns: upTo(5),
      depth: upTo(20),
      side: upTo(3),
      normalisation: fc.constantFrom(0, 0.8),
    },
    tolerance: 1e-5,
    run(backend, { rows, columns, depth, side, normalisation }, random) {
      const width = columns + side - 1;
      const cells = randomMatrix(random, rows + side - 1, width * depth);
      const corners = Int32Array.from(
        times(9, () => random.below(rows) * width + random.below(columns)),
      );
      const out = unwritten(corners.length, side * side * depth);
      backend.gatherWindows(cells, { depth, side, normalisation }, corners, out);
      return out;
    },
  },

  addSoftmax: {
    shapes: { rows: upTo(9), cols: size, bins: upTo(3), scale: fc.constantFrom(1, 300) },
    tolerance: 1e-5,
    run(backend, { rows, cols, bins, scale }, random) {
      const scores = { data: uniform(random, rows * cols, -scale, scale), rows, cols };
      const out = randomMatrix(random, bins, cols);
      backend.addSoftmax(scores, Int32Array.from(times(rows, () => random.below(bins))), out);
      return out;
    },
  },

  subspaceDistances: {
    shapes: { rows: size, cols: size, words: fc.oneof(upTo(3), upTo(140)), keyLength: upTo(17) },
    tolerance: 1e-5,
    run(backend, { rows, cols, words, keyLength }, random) {
      const subspaces = {
        means: randomMatrix(random, words, cols),
        axes: uniform(random, words * cols * SUBSPACE_RANK, -0.2, 0.2),
        precisions: uniform(random, words, 1, 3),
        logDeterminants: uniform(random, words, -2, 2),
      };
      const router = backend.packAffine({
        weights: randomMatrix(random, keyLength, words),
        bias: uniform(random, words),
      });
      const { data } = unwritten(rows, 1);
      backend.subspaceDistances(
        subspaces,
        router,
        randomMatrix(random, rows, keyLength),
        randomMatrix(random, rows, cols),
        data,
      );
      return data;
    },
  },

  steerWindows: {
    shapes: { spacing: upTo(3), columns: upTo(9, 4), rows: upTo(9, 4), count: upTo(12) },
    tolerance: 1e-5,
    run(backend, { spacing, columns, rows, count }, random) {
      const cells = randomMatrix(random, rows, columns * ORIENTATIONS);
      const corners = Int32Array.from(times(count, () => random.below(rows * columns)));
      const out = unwritten(count, SIFT_LENGTH);
      backend.steerWindows(cells, spacing, corners, out);
      return out.data;
    },
  },

  sift: {
    shapes: {
      left: upTo(5, 0),
      top: upTo(5, 0),
      spare: upTo(5, 0),
      stride: upTo(12),
      columns: upTo(11),
      rows: upTo(4),
      cellSize: upTo(9),
      epsilon: fc.constantFrom(0, 0.005, 0.5),
      root: fc.boolean(),
      isInvariant: fc.boolean(),
    },
    tolerance: 2e-5,
    run(backend, { spare, cellSize, epsilon, root, isInvariant, ...grid }, random) {
      const span = (count) => (count - 1) * grid.stride + SIFT_CELLS * cellSize + spare;
      const layer = (isInvariant ? noisySlope : randomMatrix)(
        random,
        grid.top + span(grid.rows),
        grid.left + span(grid.columns),
      );
      const { data } = unwritten(grid.rows * grid.columns, SIFT_LENGTH);
      backend.sift(layer, grid, { cellSize, epsilon, root, isInvariant }, data);
      // A root magnifies the error of a bin that is nearly empty.
      return root ? data.map((value) => value ** 2) : data;
    },
  },

  phog: {
    shapes: {
      left: upTo(5, 0),
      top: upTo(5, 0),
      spare: upTo(5, 0),
      stride: upTo(12),
      columns: upTo(11),
      rows: upTo(4),
      patchSize: upTo(33, 4),
      epsilon: fc.constantFrom(0, 0.005, 0.5),
      root: fc.boolean(),
      isInvariant: fc.boolean(),
    },
    tolerance: 2e-5,
    run(backend, { spare, patchSize, epsilon, root, isInvariant, ...grid }, random) {
      const span = (count) => (count - 1) * grid.stride + patchSize + spare;
      const layer = (isInvariant ? noisySlope : randomMatrix)(
        random,
        grid.top + span(grid.rows),
        grid.left + span(grid.columns),
      );
      const { data } = unwritten(grid.rows * grid.columns, PHOG_LENGTH);
      backend.phog(layer, grid, { patchSize, epsilon, root, isInvariant }, data);
      return root ? data.map((value) => value ** 2) : data;
    },
  },

  applyAffine: {
    shapes: rowShapes,
    tolerance: 5e-5,
    run(backend, shape, random) {
      const weights = randomMatrix(random, shape.cols, shape.words, { offset: -0.5 });
      const affine = { weights, bias: uniform(random, shape.words) };
      const out = applyAffine(backend, affine, rowsFor(shape, random));
      return out.flat().map((value) => value / (1 + shape.kind.offset));
    },
  },

  nearest: {
    shapes: { ...rowShapes, gaussian: fc.boolean() },
    tolerance: 0,
    run: (backend, shape, random) =>
      nearest(backend, wordsFor(shape, random), rowsFor(shape, random)),
  },

  squaredDistances: {
    shapes: { ...rowShapes, words: upTo(9) },
    tolerance: 2e-5,
    run(backend, shape, random) {
      const { data } = unwritten(shape.words, shape.rows);
      backend.squaredDistances(wordsFor(shape, random).means, rowsFor(shape, random), data);
      return data;
    },
  },

  posteriors: {
    shapes: {
      ...rowShapes,
      gaussian: fc.boolean(),
      temperature: fc.constantFrom(0.25, 1, 8),
      cutoff: fc.constantFrom(1e-8, 0.01, 1),
    },
    tolerance: 2e-4,
    run(backend, shape, random) {
      const [words, rows] = [wordsFor(shape, random), rowsFor(shape, random)];
      const { codes, objective } = posteriors(backend, words, rows, shape);
      return [codes, objective / shape.rows];
    },
  },

  addMoments: {
    shapes: rowShapes,
    tolerance: 2e-5,
    run(backend, shape, random) {
      const { rows, cols } = shape;
      const words = shape.words * (1 + (shape.seed % 3));
      const codes = randomMatrix(random, rows, words, { sparse: true });
      const [mass, first, second] = [1, cols, cols].map((width) => uniform(random, words * width));
      const { means } = wordsFor(shape, random);
      const inertia = backend.addMoments(means, rowsFor(shape, random), codes, {
        mass,
        first,
        second,
      });
      return [mass, first, second, [inertia / (rows * cols)]];
    },
  },

  densify: {
    shapes: { rows: size, cols: size },
    tolerance: 0,
    run(backend, { rows, cols }, random) {
      const out = unwritten(rows, cols);
      backend.densify(randomMatrix(random, rows, cols, { sparse: true }), out.data);
      return out;
    },
  },

  pool: {
    shapes: {
      nodes: size,
      words: fc.oneof(upTo(140), upTo(2500)),
      count: upTo(20),
      pooling: fc.constantFrom('sum', 'mean', 'root'),
    },
    tolerance: 2e-5,
    run(backend, { nodes, words, count, pooling }, random) {
      const offsets = new Int32Array(count + 1);
      for (let at = 0; at < count; at++) offsets[at + 1] = offsets[at] + random.below(5);
      const run = () => times(2, () => random.below(nodes + 1)).sort((a, b) => a - b);
      const runs = Int32Array.from(times(offsets[count], run).flat());
      const codes = randomMatrix(random, nodes, words, { sparse: true });
      const out = sparseOutput(count, words);
      backend.pool(codes, { offsets, runs, count }, pooling, out);
      return rowsOf(out);
    },
  },

  inferTopics: {
    // A tolerance above zero lets topics sleep, and one that is so small ends no document early.
    shapes: { ...topicShapes, iterations: upTo(8), tolerance: fc.constantFrom(0, 1e-9) },
    tolerance: 2e-3,
    run(backend, shape, random) {
      const { topics, documents, gamma } = topicProblem(shape, random);
      backend.inferTopics(topics, documents, shape, shape.seed % 2 ? gamma : zeroed(gamma));
      return gamma;
    },
  },

  scoreTopics: {
    shapes: topicShapes,
    tolerance: 1e-4,
    run(backend, shape, random) {
      const { topics, documents, gamma } = topicProblem(shape, random);
      const bounds = unwritten(shape.rows, 1).data;
      const counts = uniform(random, topics.beta.data.length);
      const logProportions = uniform(random, shape.topics);
      backend.scoreTopics(topics, documents, gamma, bounds, { counts, logProportions });
      return [bounds, counts, logProportions].map((values) => {
        const largest = Math.max(1, ...values.map(Math.abs));
        return values.map((value) => value / largest);
      });
    },
  },

  svmEpoch: {
    shapes: {
      count: size,
      cols: upTo(140),
      unused: upTo(3, 0),
      kind: fc.constantFrom('plain', 'scaled', 'gram'),
      isSquared: fc.boolean(),
    },
    tolerance: 2e-4,
    run(backend, { count, cols, unused, kind, isSquared, seed }, random) {
      const isGram = kind === 'gram';
      const width = isGram ? count : cols;
      const examples = randomMatrix(random, count, cols + unused, { offset: -0.4 });
      const vectors = rowsOf(examples);
      const rows = isGram ? matrixOf(vectors.map((a) => vectors.map((b) => dot(a, b)))) : examples;
      const gains = kind === 'scaled' ? uniform(random, width, 0, 2) : undefined;
      const costs = uniform(random, count, 0.1, 2).map((cost) => (random.below(2) ? cost : -cost));
      const [weights, alphas, lengths] = [width + 1, count, count].map((n) => new Float32Array(n));
      const active = { rows: Int32Array.from(costs.keys()), count, least: 0, most: 0 };
      const problem = { rows, isGram, isSquared, width, gains, costs };
      backend.svmEpoch(problem, { weights, alphas, lengths }, active, seed);
      backend.svmEpoch(problem, { weights, alphas, lengths }, active, seed + 2);
      return [weights, alphas, lengths, active.rows, active.count, active.least, active.most];
    },
  },

  svmScores: {
    shapes: { rows: size, cols: upTo(140) },
    tolerance: 2e-5,
    run(backend, { rows, cols }, random) {
      const { data } = unwritten(rows, 1);
      backend.svmScores(randomMatrix(random, rows, cols), uniform(random, cols + 1, -1, 1), data);
      return data;
    },
  },

  searchClouds: {
    shapes: cloudShapes,
    tolerance: 0,
    run(backend, shape, random) {
      const clouds = randomClouds(random, shape);
      const anchors = randomAnchors(random, shape);
      const out = matches(clouds.nodes.rows, (anchors.parts[0] ?? anchors.roots).rows, shape.parts);
      backend.searchClouds(clouds, anchors, out);
      return [out.distances, out.choices];
    },
  },

  scanClouds: {
    shapes: { ...cloudShapes, count: upTo(20) },
    tolerance: 0,
    run(backend, shape, random) {
      const clouds = randomClouds(random, shape);
      const below = (limit) => Int32Array.from(times(shape.count, () => random.below(limit)));
      const assignment = { roots: below(clouds.nodes.rows), models: below(shape.models) };
      const out = matches(shape.count, shape.parts > 0 ? shape.each : 1, shape.parts);
      backend.scanClouds(clouds, randomAnchors(random, shape), assignment, out);
      return [out.distances, out.choices];
    },
  },

  exponentiate: {
    shapes: { rows: upTo(3), cols: size, scale: fc.constantFrom(-200, -5, 0, 0.5) },
    tolerance: 1e-6,
    run(backend, { rows, cols, scale }, random) {
      const values = randomMatrix(random, rows, cols);
      backend.exponentiate(values, scale);
      return values;
    },
  },

  convolve: {
    shapes: convolutionShapes,
    tolerance: 1e-5,
    run(backend, shape, random) {
      const out = unwritten(shape.columns * shape.rows, shape.outputs);
      backend.convolve(convolutionFor(shape, random), gridFor(shape, random), out.data);
      return out;
    },
  },

  backpropagate: {
    shapes: { ...convolutionShapes, wantsInput: fc.boolean() },
    tolerance: 1e-4,
    run(backend, shape, random) {
      const [layer, input] = [convolutionFor(shape, random), gridFor(shape, random)];
      const [output, gradient] = times(
        2,
        () => gridFor({ ...shape, depth: shape.outputs }, random).data,
      );
      const like = ({ length }) => unwritten(1, length).data;
      const out = { weights: like(layer.weights.data), bias: like(layer.bias) };
      if (shape.wantsInput) out.input = like(input.data);
      backend.backpropagate(layer, input, output, gradient, out);
      return Object.values(out);
    },
  },

  halveGrid: {
    shapes: gridShapes,
    tolerance: 1e-6,
    run(backend, shape, random) {
      const out = gridFor(shape, random);
      backend.halveGrid(uniform(random, 4 * out.data.length, -1, 1), 0.3, out);
      return out.data;
    },
  },

  addDoubledGrid: {
    shapes: gridShapes,
    tolerance: 1e-6,
    run(backend, shape, random) {
      const coarse = gridFor(shape, random);
      const fine = uniform(random, 4 * coarse.data.length, -1, 1);
      const out = unwritten(1, fine.length);
      backend.addDoubledGrid(coarse, 0.3, fine, out.data);
      return out;
    },
  },

  blur: {
    shapes: { rows: upTo(12), cols: upTo(150), taps: upTo(20) },
    tolerance: 1e-5,
    run(backend, { rows, cols, taps }, random) {
      const weights = { data: uniform(random, taps, 0, 1 / taps), rows: 1, cols: taps };
      const out = unwritten(rows, cols);
      backend.blur(randomMatrix(random, rows, cols), weights, out.data);
      return out;
    },
  },

  findExtrema: {
    shapes: { layers: upTo(6), height: upTo(9, 3), width: upTo(40, 3), capacity: upTo(60) },
    tolerance: 0,
    run(backend, { layers, height, width, capacity }, random) {
      const stack = randomMatrix(random, layers, height * width);
      // Few levels, so that there are ties.
      stack.data = stack.data.map((value) => Math.round(16 * value));
      const out = new Int32Array(capacity);
      return [backend.findExtrema(stack, { width, threshold: 11, capacity }, out), out];
    },
  },

  sampleGrids: {
    shapes: { rows: size, cols: size, count: upTo(5), side: upTo(18) },
    tolerance: 1e-4,
    run(backend, { rows, cols, count, side }, random) {
      const grids = matrixOf(
        times(count, () => [...uniform(random, 2, -20, 70), ...uniform(random, 1, -1, 4)]),
      );
      const out = unwritten(count, side * side);
      backend.sampleGrids(randomMatrix(random, rows, cols), grids, side, out);
      return out;
    },
  },

  matchCodes: {
    shapes: { rows: size, cols: upTo(4, 2), count: upTo(30), limit: upTo(64, 20), room: upTo(200) },
    tolerance: 0,
    run(backend, { rows, cols, count, limit, room }, random) {
      const integers = (rows, cols, values) => ({ data: Int32Array.from(values), rows, cols });
      const [queries, entries] = times(2, () =>
        integers(
          rows,
          cols,
          times(rows * cols, () => random.below(2 ** 32)),
        ),
      );
      const scans = times(count, () => {
        const end = random.below(rows + 1);
        return [random.below(rows), random.below(end + 1), end];
      });
      const out = integers(
        room,
        3,
        times(3 * room, () => -1),
      );
      return [
        backend.matchCodes(queries, entries, integers(count, 3, scans.flat()), limit, out),
        out,
      ];
    },
  },
};

/** The arbitrary of a case's shape, and of the seed of its data. */
export const shapesOf = ({ shapes }) => fc.record({ ...shapes, seed: fc.nat() });

/** A backend whose calls all go through `around(kernel, args, name)`. */
export function intercepted(backend, around) {
  const wrap = ([name, kernel]) => [
    name,
    typeof kernel === 'function' ? (...args) => around(kernel, args, name) : kernel,
  ];
  return Object.fromEntries(Object.entries(backend).map(wrap));
}

/** A copy of some arguments, in which each typed array is `change(array, path)`. */
export function mapArrays(value, change, path = []) {
  if (ArrayBuffer.isView(value)) return change(value, path.join('.'));
  if (typeof value !== 'object' || value === null) return value;
  const copy = Array.isArray(value) ? [] : {};
  for (const [key, part] of Object.entries(value)) {
    copy[key] = mapArrays(part, change, [...path, key]);
  }
  return copy;
}
