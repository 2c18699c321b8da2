// The pooling stage: local histograms over trapezoids in scale space.
//
// The pooled nodes sit on the source's grids without the finest, so features grow by one layer a
// level. A node's neighbourhood is one rectangle of the image, so many of its own grid's steps wide
// and high. It takes the nodes centred there on its own layer, more from the finer layer and fewer
// from the coarser: that is the trapezoid. At the image's border it is clipped.

import type { Neighbourhoods, Pooling } from '../backend/backend.js';
import type { SparseMatrix } from '../maths/matrix.js';
import type { Context } from '../runtime/context.js';
import {
  type Axis,
  centreOf,
  countNodes,
  type Grid,
  memoByGrids,
  type Nodes,
  numberNodes,
} from './nodes.js';

/** The extent of a neighbourhood, in nodes across, nodes down, and layers. */
export type Extent = readonly [x: number, y: number, layers: number];

/** For each node of `target`, the first node of `source` in its window, and the end. */
function windows(target: Axis, source: Axis, width: number): Int32Array {
  const bounds = new Int32Array(2 * target.count);
  for (let index = 0; index < bounds.length; index++) {
    const edge = centreOf(target, index >> 1) + ((index & 1) - 0.5) * width * target.step;
    // A centre that lies on an edge belongs to the window after it, whatever the rounding.
    const node = Math.ceil((edge - source.start) / source.step - 1e-6);
    bounds[index] = Math.max(0, Math.min(node, source.count));
  }
  return bounds;
}

/** The grids that a node on `target` pools from. */
const layersAround = (target: Grid, sources: readonly Grid[], layers: number) =>
  sources.filter(
    ({ layer }) => layer - target.layer < layers / 2 && target.layer - layer <= layers / 2,
  );

export interface Trapezoids extends Neighbourhoods {
  /** Where the pooled nodes sit. */
  grids: Grid[];
}

/** `axis`, with each node's support widened to those of the nodes in its windows. */
function widened(axis: Axis, views: [source: Axis, bounds: Int32Array][]): Axis {
  const from = axis.from.slice();
  const to = axis.to.slice();
  for (const [source, bounds] of views) {
    for (let node = 0; node < axis.count; node++) {
      if (bounds[2 * node] === bounds[2 * node + 1]) continue;
      from[node] = Math.min(from[node], source.from[bounds[2 * node]]);
      to[node] = Math.max(to[node], source.to[bounds[2 * node + 1] - 1]);
    }
  }
  return { ...axis, from, to };
}

function layOut(sources: readonly Grid[], [width, height, layers]: Extent): Trapezoids {
  // The last layer is never dropped, so that a small image has features at every level.
  const grids = numberNodes(sources.length > 1 ? sources.slice(1) : sources);
  const count = countNodes(grids);
  const offsets = new Int32Array(count + 1);
  const runs: number[] = [];
  for (const target of grids) {
    const views = layersAround(target, sources, layers).map((source) => ({
      source,
      across: windows(target.x, source.x, width),
      down: windows(target.y, source.y, height),
    }));
    target.x = widened(
      target.x,
      views.map(({ source, across }) => [source.x, across]),
    );
    target.y = widened(
      target.y,
      views.map(({ source, down }) => [source.y, down]),
    );
    let node = target.first;
    for (let row = 0; row < target.y.count; row++) {
      for (let column = 0; column < target.x.count; column++) {
        for (const { source, across, down } of views) {
          for (let y = down[2 * row]; y < down[2 * row + 1]; y++) {
            const start = source.first + y * source.x.count;
            runs.push(start + across[2 * column], start + across[2 * column + 1]);
          }
        }
        offsets[++node] = runs.length / 2;
      }
    }
  }
  return { grids, count, offsets, runs: new Int32Array(runs) };
}

/** The neighbourhoods over some grids. */
export const trapezoids = (sources: readonly Grid[], extent: Extent) =>
  memoByGrids(sources, `trapezoids ${extent}`, () => layOut(sources, extent));

const POOLED = 'pooled histograms';

/** The result is the scratch memory called `name`. */
export function pool(
  context: Context,
  codes: Nodes<SparseMatrix>,
  extent: Extent,
  pooling: Pooling,
  name = POOLED,
): Nodes<SparseMatrix> {
  const around = trapezoids(codes.grids, extent);
  const values = context.sparse(name, around.count, codes.values.cols);
  context.backend.pool(codes.values, around, pooling, values);
  return { grids: around.grids, values };
}

/** Histograms that are pooled already, and sum to 1, as {@link pool} would give them. */
export function asPooled(
  context: Context,
  { grids, values }: Nodes<SparseMatrix>,
  pooling: Pooling,
) {
  const out = context.sparse(POOLED, values.rows, values.cols);
  const end = values.offsets[values.rows];
  out.offsets.set(values.offsets);
  out.indices.set(values.indices.subarray(0, end));
  for (let entry = 0; entry < end; entry++) {
    out.data[entry] = pooling === 'root' ? Math.sqrt(values.data[entry]) : values.data[entry];
  }
  return { grids, values: out };
}
