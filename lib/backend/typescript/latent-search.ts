import { type Matrix, rowOf } from '../../maths/matrix.js';
import type { Candidates, Codebook, Matches, Neighbourhoods, Rectangles } from '../backend.js';
import { squaredDistance } from './codebook.js';

const BLANK = -1;

/** The nearer of two nodes, either of which may be blank: the first, if they are equally near. */
function better(distances: Float64Array, a: number, b: number): number {
  if (a === BLANK || b === BLANK) return Math.max(a, b);
  if (distances[a] === distances[b]) return Math.min(a, b);
  return distances[a] < distances[b] ? a : b;
}

function bestInList(
  distances: Float64Array,
  { offsets, runs }: Neighbourhoods,
  root: number,
  measure?: (node: number) => void,
) {
  let best = BLANK;
  for (let run = offsets[root]; run < offsets[root + 1]; run++) {
    for (let node = runs[2 * run]; node < runs[2 * run + 1]; node++) {
      measure?.(node);
      best = better(distances, best, node);
    }
  }
  return best;
}

/** The best along each row of a rectangle, and then the best of those. */
function improveInRectangles(distances: Float64Array, view: Rectangles, bests: Int32Array): void {
  const { roots, nodes, across, down } = view;
  const lines = new Int32Array(nodes.rows);
  for (let column = 0; column < roots.columns; column++) {
    lines.fill(BLANK);
    for (let y = 0; y < nodes.rows; y++) {
      for (let x = across[2 * column]; x < across[2 * column + 1]; x++) {
        lines[y] = better(distances, lines[y], nodes.first + y * nodes.columns + x);
      }
    }
    for (let row = 0; row < roots.rows; row++) {
      const root = roots.first + row * roots.columns + column;
      for (let y = down[2 * row]; y < down[2 * row + 1]; y++)
        bests[root] = better(distances, bests[root], lines[y]);
    }
  }
}

function record(out: Matches, at: number, choice: number, distance: number): void {
  out.distances.data[at] += distance;
  if (out.choices) out.choices[at] = choice;
}

const squaredLength = (values: Float32Array) =>
  values.reduce((total, value) => total + value * value, 0);

export function searchPart(
  { means }: Codebook,
  nodes: Matrix,
  candidates: Candidates,
  out: Matches,
): void {
  const distances = new Float64Array(nodes.rows);
  const bests = new Int32Array(candidates.count);
  const isNeeded = new Uint8Array(nodes.rows).fill('rectangles' in candidates ? 0 : 1);
  for (const view of 'rectangles' in candidates ? candidates.rectangles : []) {
    isNeeded.fill(1, view.nodes.first, view.nodes.first + view.nodes.columns * view.nodes.rows);
  }

  for (let index = 0; index < means.rows; index++) {
    const anchor = rowOf(means, index);
    for (let node = 0; node < nodes.rows; node++) {
      if (isNeeded[node]) distances[node] = squaredDistance(anchor, nodes, node);
    }
    bests.fill(BLANK);
    if ('rectangles' in candidates) {
      for (const view of candidates.rectangles) improveInRectangles(distances, view, bests);
    } else {
      for (let root = 0; root < bests.length; root++)
        bests[root] = bestInList(distances, candidates, root);
    }
    const blank = squaredLength(anchor);
    for (let root = 0; root < bests.length; root++) {
      record(
        out,
        root * means.rows + index,
        bests[root],
        bests[root] === BLANK ? blank : distances[bests[root]],
      );
    }
  }
}

export function scanPart(
  anchors: Matrix,
  groups: Int32Array,
  nodes: Matrix,
  candidates: Neighbourhoods,
  out: Matches,
): void {
  const size = out.distances.cols;
  const distances = new Float64Array(nodes.rows);
  for (let root = 0; root < candidates.count; root++) {
    for (let member = 0; groups[root] >= 0 && member < size; member++) {
      const anchor = rowOf(anchors, groups[root] * size + member);
      const best = bestInList(distances, candidates, root, (node) => {
        distances[node] = squaredDistance(anchor, nodes, node);
      });
      record(
        out,
        root * size + member,
        best,
        best === BLANK ? squaredLength(anchor) : distances[best],
      );
    }
  }
}
