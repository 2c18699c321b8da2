import type { z } from 'zod';
import type { Anchors, Candidates, Clouds } from '../backend/backend.js';
import { invalid } from '../base/errors.js';
import { type Matrix, range, rowOf, zeros } from '../base/matrix.js';
import { flag, integer, number, parseOptions, runShape } from '../base/options.js';
import { pyramidOf } from '../features/descriptors/pyramid.js';
import {
  ARCS,
  freePartsSchema,
  ownArchitecture,
  partitionsSchema,
  partsOf,
} from '../features/neighbour-graph.js';
import { countNodes } from '../features/nodes.js';
import type { Context } from '../runtime/context.js';
import { Job, type RunOptions } from '../runtime/job.js';
import { defineOperation, move } from '../runtime/operation.js';
import { sharedFloats, sharedIntegers } from '../runtime/shared.js';
import type { Descriptors } from './descriptors.js';
import { checkRows } from './fitting.js';
import { checkMatrix, checkSize, numberedBlocks } from './rows.js';

/** A caller's own graph. */
export interface Graph {
  /** A row for each node. */
  descriptors: Matrix;
  /** For each latent part, and in it for each node, the nodes that may fill the part. */
  neighbours: ArrayLike<number>[][];
}

export interface LatentSearchOptions extends RunOptions {
  /** For a pyramid: the paper's Arc1 to Arc4. Default: 4. */
  architecture?: 1 | 2 | 3 | 4;
  /** In place of an architecture: the partitions, from 0 to 11, that give a part each. */
  partitions?: number[];
  /** In place of an architecture: how many parts, each of which may be any neighbour. */
  freeParts?: number;
  /** For a pyramid: t, in pixels of the root's layer. Default: 30. */
  radius?: number;
  /** Whether to give the chosen parts. Default: true. */
  choices?: boolean;
}

export interface LatentMatches {
  /** The minimum squared distance from each node's cloud to each anchor: [nodes x anchors]. */
  distances: Matrix;
  /**
   * For each latent part, the node that fills it: [nodes x anchors]. It is the first of equally
   * near ones, or -1 for the all-zero stand-in where there is no candidate.
   */
  choices: Int32Array[];
}

function listed(lists: ArrayLike<number>[], nodes: number): Candidates {
  if (!Array.isArray(lists) || lists.length !== nodes) {
    throw invalid('each part of neighbours', `${nodes} lists`, lists, 'INVALID_DATA');
  }
  const offsets = new Int32Array(nodes + 1);
  const runs: number[] = [];
  for (const [root, list] of lists.entries()) {
    if (!Array.isArray(list) && !ArrayBuffer.isView(list)) {
      throw invalid(`the neighbours of node ${root}`, 'a list', list, 'INVALID_DATA');
    }
    for (const node of Array.from(list as ArrayLike<number>)) {
      if (!Number.isInteger(node) || node < 0 || node >= nodes) {
        throw invalid(
          `each neighbour of node ${root}`,
          `an index below ${nodes}`,
          node,
          'INVALID_DATA',
        );
      }
      runs.push(node, node + 1);
    }
    offsets[root + 1] = runs.length / 2;
  }
  return { count: nodes, offsets, runs: Int32Array.from(runs) };
}

const shape = {
  ...runShape,
  architecture: integer(1, 4).default(4),
  partitions: partitionsSchema.default([]),
  freeParts: freePartsSchema.default(0),
  radius: number(0, 1e6).default(30),
  choices: flag().default(true),
};

function candidatesOf(
  source: Graph | Descriptors,
  nodes: number,
  options: z.output<z.ZodObject<typeof shape>>,
): Candidates[] {
  if ('neighbours' in source && Array.isArray(source.neighbours)) {
    return source.neighbours.map((lists) => listed(lists, nodes));
  }
  const { layout } = source as Descriptors;
  const grids =
    layout?.patch <= Math.min(layout?.width, layout?.height) &&
    pyramidOf(layout, layout.patch, layout).grids;
  if (!grids || countNodes(grids) !== nodes) {
    throw invalid(
      'the source',
      'the result of densePhog or denseSift, or { descriptors, neighbours }',
      source,
      'INVALID_DATA',
    );
  }
  const architecture = ownArchitecture(options) ?? ARCS[options.architecture - 1];
  return partsOf(grids, architecture, { radius: options.radius, stride: layout.stride });
}

/** Splits each anchor into its root and its parts. */
function anchorsOf(joined: Matrix, length: number): Anchors {
  const [roots, ...parts] = range(joined.cols / length).map((part) => {
    const slice = zeros(joined.rows, length);
    for (let row = 0; row < joined.rows; row++) {
      rowOf(slice, row).set(rowOf(joined, row).subarray(part * length, (part + 1) * length));
    }
    return slice;
  });
  return { roots, parts };
}

interface Search {
  clouds: Clouds;
  anchors: Matrix;
  /** How many parts' choices are wanted: all or none. */
  chosen: number;
}

interface Arrays {
  floats(length: number): Float32Array;
  integers(length: number, part: number): Int32Array;
}

function matchesFor({ clouds, anchors, chosen }: Search, arrays: Arrays): LatentMatches {
  const [rows, cols] = [clouds.nodes.rows, anchors.rows];
  return {
    distances: { data: arrays.floats(rows * cols), rows, cols },
    choices: range(chosen).map((part) => arrays.integers(rows * cols, part)),
  };
}

function searchInto({ backend }: Context, search: Search, arrays: Arrays): LatentMatches {
  const { clouds, anchors, chosen } = search;
  const out = matchesFor(search, arrays);
  if (out.distances.data.length === 0) return out;
  const wanted = chosen > 0 ? out : { distances: out.distances };
  backend.searchClouds(clouds, anchorsOf(anchors, clouds.nodes.cols), wanted);
  return out;
}

const searchWhole = defineOperation(import.meta.url, 'search', (context, search: Search) =>
  searchInto(context, search, {
    floats: (length) => move(new Float32Array(length)),
    integers: (length) => move(new Int32Array(length)),
  }),
);

/** Writes the columns of `out` from `first` on. */
const searchBlock = defineOperation(
  import.meta.url,
  'search block',
  (context, { first, out, ...search }: Search & { first: number; out: LatentMatches }) => {
    const { distances, choices } = searchInto(context, search, {
      floats: (length) => context.floats('cloud distances', length),
      integers: (length, part) => context.integers(`choices ${part}`, length),
    });
    const { rows, cols } = distances;
    const wholes = [out.distances.data, ...out.choices];
    for (const [index, found] of [distances.data, ...choices].entries()) {
      for (let row = 0; row < rows; row++) {
        const own = found.subarray(row * cols, (row + 1) * cols);
        wholes[index].set(own, row * out.distances.cols + first);
      }
    }
  },
);

/** About ten milliseconds of the native search. */
const MAX_OPERATION_COST = 6e8;
/** The widest register tile of the native matrix product. Blocks of anchors are multiples of it. */
const ANCHORS_PER_TILE = 64;

/** Fewer anchors than this still fill a whole SIMD vector, and so cost as much. */
const MIN_COSTED_ANCHORS = 16;

/**
 * Fits each node's cloud to each anchor (eq. 2 of the cloud features paper). An anchor is a root
 * descriptor followed by one for each part. On a pyramid the time does not depend on the radius.
 *
 * @example
 * const patches = await densePhog(pixels);
 * const { distances, choices } = await latentSearch(patches, anchors, { architecture: 3, radius: 60 });
 */
export async function latentSearch(
  source: Graph | Descriptors,
  given: Matrix,
  options?: LatentSearchOptions,
): Promise<LatentMatches> {
  const parsed = parseOptions(shape, options);
  const descriptors = checkMatrix('the descriptors', source?.descriptors);
  const parts = candidatesOf(source, descriptors.rows, parsed);
  const all = checkMatrix('the anchors', given, { cols: (parts.length + 1) * descriptors.cols });
  checkSize('nodes x anchors', descriptors.rows, all.rows);

  const cost = descriptors.rows * all.cols;
  const job = Job.start(parsed).sized(cost * Math.max(all.rows, MIN_COSTED_ANCHORS));
  const nodes = (await checkRows(job, 'the descriptors', descriptors)).rows;
  const anchors = (await checkRows(job, 'the anchors', all)).rows;
  const search = { clouds: { nodes, parts }, anchors, chosen: parsed.choices ? parts.length : 0 };
  const step = ANCHORS_PER_TILE * Math.ceil(MAX_OPERATION_COST / (ANCHORS_PER_TILE * cost));
  if (anchors.rows <= step) return job.run(searchWhole, search);

  const out = matchesFor(search, { floats: sharedFloats, integers: sharedIntegers });
  const blocks = numberedBlocks(anchors, step).map(({ rows, first }) => ({
    ...search,
    anchors: rows,
    first,
    out,
  }));
  await job.all(searchBlock, blocks);
  return out;
}
