// The pooling stage: local histograms over trapezoids in scale space.
//
// The pooled nodes lie on the source's grids, without the finest, so each level starts one layer
// coarser. A node's neighbourhood is a rectangle of the image, measured in steps of its own grid.
// It takes the nodes centred in that rectangle, which are more on the finer layer and fewer on the
// coarser: hence the trapezoid. It is clipped at the image's border.

import type { Neighbourhoods, Pooling } from '../../backend/backend.js';
import { type SparseMatrix, sum } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';
import {
  type Axis,
  centreOf,
  countNodes,
  type Grid,
  memoByGrids,
  type Nodes,
  nodeAt,
  numberNodes,
} from '../nodes.js';

/** The extent of a neighbourhood, in nodes across, nodes down, and layers. */
export type Extent = readonly [x: number, y: number, layers: number];

/**
 * For each node of `pooled`, the [first, end) range of the `source` nodes in its window. A node on
 * the window's far edge is outside it, unless the axis is symmetric.
 */
function windows(pooled: Axis, source: Axis, width: number): Int32Array {
  const bounds = new Int32Array(2 * pooled.count);
  for (let index = 0; index < bounds.length; index++) {
    const edge = centreOf(pooled, index >> 1) + ((index & 1) - 0.5) * width * pooled.step;
    bounds[index] = nodeAt(source, edge, !(index & 1 && source.isSymmetric));
  }
  return bounds;
}

/** The grids that a node on `pooled` pools from. */
const layersAround = (pooled: Grid, sources: readonly Grid[], layers: number) =>
  sources.filter(
    ({ layer }) => layer - pooled.layer < layers / 2 && pooled.layer - layer <= layers / 2,
  );

interface Trapezoids extends Neighbourhoods {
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

/** How the windows of one pooled grid fall on one source grid. */
interface View {
  source: Grid;
  across: Int32Array;
  down: Int32Array;
}

function listRuns(grids: Grid[], viewsOfGrids: View[][]): Neighbourhoods {
  const count = countNodes(grids);
  const heightOf = ({ down }: View) =>
    down.reduce((sum, end, at) => sum + (at & 1 ? end : -end), 0);
  const total = sum(grids.map(({ x }, index) => x.count * sum(viewsOfGrids[index].map(heightOf))));
  const offsets = new Int32Array(count + 1);
  const runs = new Int32Array(2 * total);
  let node = 0;
  let at = 0;
  for (const [index, { x, y }] of grids.entries()) {
    const views = viewsOfGrids[index];
    for (let row = 0; row < 2 * y.count; row += 2) {
      for (let column = 0; column < 2 * x.count; column += 2) {
        for (let view = 0; view < views.length; view++) {
          const { source, across, down } = views[view];
          for (let line = down[row]; line < down[row + 1]; line++) {
            const start = source.first + line * source.x.count;
            runs[at++] = start + across[column];
            runs[at++] = start + across[column + 1];
          }
        }
        offsets[++node] = at / 2;
      }
    }
  }
  return { count, offsets, runs };
}

function layOut(sources: readonly Grid[], [width, height, layers]: Extent): Trapezoids {
  // The last layer is never dropped, so that a small image has features at every level.
  const grids = numberNodes(sources.length > 1 ? sources.slice(1) : sources);
  const viewsOfGrids = grids.map((pooled) => {
    const views = layersAround(pooled, sources, layers).map((source) => ({
      source,
      across: windows(pooled.x, source.x, width),
      down: windows(pooled.y, source.y, height),
    }));
    pooled.x = widened(
      pooled.x,
      views.map(({ source, across }) => [source.x, across]),
    );
    pooled.y = widened(
      pooled.y,
      views.map(({ source, down }) => [source.y, down]),
    );
    return views;
  });
  return { grids, ...listRuns(grids, viewsOfGrids) };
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

/** Gives histograms that are already pooled, and sum to 1, the form that {@link pool} returns. */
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
