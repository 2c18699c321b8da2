import { type Matrix, range, rowOf, squaredLength } from '../../base/matrix.js';
import {
  type Anchors,
  type Assignment,
  anchorsEach,
  type Candidates,
  type CloudMatches,
  type Clouds,
  type Rectangles,
} from '../backend.js';
import { candidatesOf } from '../candidates.js';
import { squaredDistance } from './codebook.js';

/** The all-zero node that fills a part with no candidate. */
const BLANK = -1;

/** The nearer of two nodes, either of which may be blank: the first, if they are equally near. */
function better(distances: Float64Array, a: number, b: number): number {
  if (a === BLANK || b === BLANK) return Math.max(a, b);
  if (distances[a] === distances[b]) return Math.min(a, b);
  return distances[a] < distances[b] ? a : b;
}

function bestOf(distances: Float64Array, list: number[]): number {
  let best = BLANK;
  for (const node of list) best = better(distances, best, node);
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
      for (let y = down[2 * row]; y < down[2 * row + 1]; y++) {
        bests[root] = better(distances, bests[root], lines[y]);
      }
    }
  }
}

/** The nodes that any root can choose. */
function reachOf(candidates: Candidates, count: number): number[] {
  if (!Array.isArray(candidates)) return range(count);
  return range(count).filter((node) =>
    candidates.some(({ nodes: { first, columns, rows } }) => {
      return node >= first && node < first + columns * rows;
    }),
  );
}

function measure(anchor: Float32Array, nodes: Matrix, list: number[], out: Float64Array): void {
  for (const node of list) out[node] = squaredDistance(anchor, nodes, node);
}

export function searchClouds({ nodes, parts }: Clouds, anchors: Anchors, out: CloudMatches): void {
  const { data, cols } = out.distances;
  const each = anchorsEach(anchors);
  for (let root = 0; root < nodes.rows; root++) {
    const descriptor = rowOf(nodes, root);
    for (let model = 0, at = root * cols; model < anchors.roots.rows; model++, at += each) {
      data.fill(squaredDistance(descriptor, anchors.roots, model), at, at + each);
    }
  }

  const distances = new Float64Array(nodes.rows);
  const bests = new Int32Array(nodes.rows);
  for (const [part, candidates] of parts.entries()) {
    const reach = reachOf(candidates, nodes.rows);
    const views = Array.isArray(candidates) ? candidates : [];
    const lists = Array.isArray(candidates) ? [] : reach.map((at) => candidatesOf(candidates, at));
    for (let index = 0; index < cols; index++) {
      const anchor = rowOf(anchors.parts[part], index);
      measure(anchor, nodes, reach, distances);
      bests.fill(BLANK).set(lists.map((list) => bestOf(distances, list)));
      for (const view of views) improveInRectangles(distances, view, bests);
      const blank = squaredLength(anchor);
      for (let root = 0, at = index; root < nodes.rows; root++, at += cols) {
        data[at] += bests[root] === BLANK ? blank : distances[bests[root]];
        if (out.choices) out.choices[part][at] = bests[root];
      }
    }
  }
}

export function scanClouds(
  { nodes, parts }: Clouds,
  anchors: Anchors,
  { roots, models }: Assignment,
  out: CloudMatches,
): void {
  const { data, rows, cols } = out.distances;
  const distances = new Float64Array(nodes.rows);
  for (let row = 0; row < rows; row++) {
    const ofRoot = squaredDistance(rowOf(nodes, roots[row]), anchors.roots, models[row]);
    rowOf(out.distances, row).fill(ofRoot);
    for (const [part, candidates] of parts.entries()) {
      const list = candidatesOf(candidates, roots[row]);
      for (let member = 0, at = row * cols; member < cols; member++, at++) {
        const anchor = rowOf(anchors.parts[part], models[row] * cols + member);
        measure(anchor, nodes, list, distances);
        const best = bestOf(distances, list);
        data[at] += best === BLANK ? squaredLength(anchor) : distances[best];
        if (out.choices) out.choices[part][at] = best;
      }
    }
  }
}
