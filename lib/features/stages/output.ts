// The output stage: one level's part of the feature vector of an image, or of each of its windows.
//
// It has two steps: summing statistics over the nodes, and normalising the sums. In between, the
// sums of an image's strips can be added together.

import { addColumnSums, type Matrix, type SparseMatrix, sum } from '../../base/matrix.js';
import { type Mixture, momentsIn, momentsLength } from '../../learn/mixture.js';
import { RESIDUALS } from '../../learn/residuals.js';
import type { Context } from '../../runtime/context.js';
import type { Nodes } from '../nodes.js';
import { atCorners, countWindows, integrate, partOf, type Windows, within } from './windows.js';

export const OUTPUTS = ['histogram', 'vlad', 'fisher'] as const;
export type OutputKind = (typeof OUTPUTS)[number];

export interface Output {
  kind: OutputKind;
  /** The spatial pyramid: ways of cutting the image into columns and rows of cells. */
  cuts: (readonly [columns: number, rows: number])[];
  /**
   * The L2 norm of the level's part of the vector, or the L1 norm for a histogram without roots.
   */
  weight: number;
}

/** What an output needs to know of its level. */
interface OutputLevel {
  output: Output;
  coder: { mixture: Mixture };
  squareRoots: boolean;
}

export interface Coded {
  features: Nodes;
  codes: Nodes<SparseMatrix>;
  /** What a histogram counts: the codes, or their topics. */
  votes: Nodes<SparseMatrix>;
}

/** One array for each cell. */
export type Sums = Float32Array | Float64Array;

/** Each cell of the spatial pyramid, with its share of the whole. */
function cellsOf({ cuts }: Output) {
  return cuts.flatMap(([columns, rows]) =>
    Array.from({ length: columns * rows }, (_, cell) => ({
      share: 1 / (cuts.length * columns * rows),
      of: ({ x, y, strip }: Windows): Windows => ({
        x: partOf(x, cell % columns, columns),
        y: within(partOf(y, Math.floor(cell / columns), rows), strip),
      }),
    })),
  );
}

/** `bins` is the length of the level's votes. */
export function outputLength({ output, coder }: OutputLevel, bins: number): number {
  const { kind, cuts } = output;
  const each =
    kind === 'histogram' ? bins : RESIDUALS[kind].orders * coder.mixture.means.data.length;
  return each * sum(cuts.map(([columns, rows]) => columns * rows));
}

/** An output is runs of so many `words`, each of which has so many `numbers` side by side. */
export const wordLayoutOf = ({ output, coder: { mixture } }: OutputLevel, bins: number) =>
  output.kind === 'histogram'
    ? { words: bins, numbers: 1 }
    : { words: mixture.means.rows, numbers: mixture.means.cols };

/** Whether there is one window, which holds every node. */
const holdsAll = ({ grids: [{ x, y }] }: Nodes, windows: Windows) =>
  countWindows(windows) === 1 &&
  [windows.x, windows.y].every(({ from, low }) => from[0] <= 0 && low[0] <= 0) &&
  Math.min(windows.x.to[0], windows.x.high[0]) >= x.limit &&
  Math.min(windows.y.to[0], windows.y.high[0]) >= y.limit;

function sumCell(
  context: Context,
  level: OutputLevel,
  coded: Coded,
  windows: Windows,
  name: string,
): Sums {
  const count = countWindows(windows);
  const isHistogram = level.output.kind === 'histogram';
  const nodes = isHistogram ? coded.votes : coded.codes;
  const words = nodes.values.cols;
  const codes = holdsAll(nodes, windows) ? nodes.values : atCorners(context, nodes, windows);
  if (isHistogram) {
    const sums = context.doubles(name, count * words).fill(0);
    addColumnSums(codes, sums);
    integrate(sums, windows, words);
    return sums;
  }
  const { means } = level.coder.mixture;
  const sums = context
    .floats(name, count * momentsLength({ rows: words, cols: means.cols }))
    .fill(0);
  const moments = momentsIn(sums, { rows: count * words, cols: means.cols });
  context.backend.addMoments(means, coded.features.values, codes, moments);
  for (const part of Object.values(moments)) integrate(part, windows, part.length / count);
  return sums;
}

/** The statistics of the nodes in each cell of each window. They are scratch memory. */
export const sumOutput = (context: Context, level: OutputLevel, coded: Coded, windows: Windows) =>
  cellsOf(level.output).map(({ of }, cell) =>
    sumCell(context, level, coded, of(windows), `sums ${cell}`),
  );

/** Running sums leave rounding error in empty bins. Every real vote is far larger than this. */
const NO_VOTES = 1e-9;

/** The paper's H. It sums to `scale` or, with `squareRoots`, has that length. */
function writeHistogram(counts: Sums, squareRoots: boolean, scale: number, out: Float32Array) {
  // sum() is called on every kind of array, so V8 makes it several times slower than this loop.
  let total = 0;
  for (let bin = 0; bin < counts.length; bin++) total += counts[bin];
  const unit = (squareRoots ? scale * scale : scale) / total;
  for (let bin = 0; bin < counts.length; bin++) {
    const share = counts[bin] > NO_VOTES ? counts[bin] * unit : 0;
    out[bin] = squareRoots ? Math.sqrt(share) : share;
  }
}

/** Fills the columns from `start` up to `end`, in a row for each window. An empty cell is zero. */
export function writeLevel(
  context: Context,
  { output, coder: { mixture }, squareRoots }: OutputLevel,
  sums: Sums[],
  matrix: Matrix,
  { start, end }: { start: number; end: number },
): void {
  const width = (end - start) / sums.length;
  const { rows: words, cols } = mixture.means;
  for (const [cell, { share }] of cellsOf(output).entries()) {
    const isSummed = output.kind === 'histogram' && !squareRoots;
    const scale = output.weight * (isSummed ? share : Math.sqrt(share));
    const moments = momentsIn(sums[cell], { rows: matrix.rows * words, cols });
    for (let row = 0; row < matrix.rows; row++) {
      const first = row * matrix.cols + start + cell * width;
      const out = matrix.data.subarray(first, first + width);
      if (output.kind === 'histogram') {
        writeHistogram(
          sums[cell].subarray(row * width, (row + 1) * width),
          squareRoots,
          scale,
          out,
        );
      } else {
        const { write } = RESIDUALS[output.kind];
        write(context, mixture, moments, row * words, { squareRoots, scale }, out);
      }
    }
  }
}
