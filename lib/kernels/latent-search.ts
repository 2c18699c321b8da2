import type { z } from 'zod';
import type { Anchors, Candidates, Clouds, Matches } from '../backend/backend.js';
import { ARCS, ownArchitecture, partsOf } from '../cloud/graph.js';
import { invalid } from '../errors.js';
import { blocksOf, type Matrix, range, rowOf, zeros } from '../maths/matrix.js';
import { flag, integer, number, parseOptions, runShape } from '../options.js';
import { Job, type RunOptions } from '../runtime/job.js';
import { sharedFloats, sharedIntegers } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import { settingsShape } from '../settings.js';
import { countNodes } from '../stages/nodes.js';
import type { Descriptors } from './descriptors.js';
import { checkRows } from './fitting.js';
import { checkMatrix, checkSize } from './rows.js';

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
  /** The least squared distance from each node's cloud to each anchor: [nodes x anchors]. */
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
    for (const node of Array.from(list ?? [Number.NaN])) {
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
  partitions: settingsShape.partitions.default([]),
  freeParts: settingsShape.freeParts.default(0),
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
  const { grids, stride } = (source as Descriptors).layout ?? {};
  if (!grids || countNodes(grids) !== nodes) {
    throw invalid(
      'the source',
      'the result of densePhog or denseSift, or { descriptors, neighbours }',
      source,
      'INVALID_DATA',
    );
  }
  const architecture = ownArchitecture(options) ?? ARCS[options.architecture - 1];
  return partsOf(grids, architecture, { radius: options.radius, stride });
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

interface Strip {
  clouds: Clouds;
  anchors: Matrix;
  /** The column of `out` for the first of these anchors. */
  first: number;
  out: Matches;
}

const searchStrip = defineTask(import.meta.url, 'search', (context, strip: Strip) => {
  const { clouds, first, out } = strip;
  const anchors = anchorsOf(strip.anchors, clouds.nodes.cols);
  const [rows, cols] = [clouds.nodes.rows, strip.anchors.rows];
  if (cols === out.distances.cols) return context.backend.searchClouds(clouds, anchors, out);

  const distances = context.matrix('cloud distances', rows, cols);
  const choices = out.choices?.map((_, part) => context.integers(`choices ${part}`, rows * cols));
  context.backend.searchClouds(clouds, anchors, { distances, choices });
  const wholes = [out.distances.data, ...(out.choices ?? [])];
  for (const [index, found] of [distances.data, ...(choices ?? [])].entries()) {
    for (let row = 0; row < rows; row++) {
      const own = found.subarray(row * cols, (row + 1) * cols);
      wholes[index].set(own, row * out.distances.cols + first);
    }
  }
});

/** About ten milliseconds of the native search. */
const MULTIPLY_ADDS_A_TASK = 6e8;
/** The widest tile of the matrix product. */
const ANCHORS_A_TILE = 64;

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
  const job = Job.start(parsed).sized(cost * Math.max(all.rows, 16));
  const nodes = (await checkRows(job, 'the descriptors', descriptors)).rows;
  const anchors = (await checkRows(job, 'the anchors', all)).rows;
  const size = nodes.rows * anchors.rows;
  const data = job.isInline ? new Float32Array(size) : sharedFloats(size);
  const distances = { data, rows: nodes.rows, cols: anchors.rows };
  const choices = parsed.choices
    ? parts.map(() => (job.isInline ? new Int32Array(size) : sharedIntegers(size)))
    : undefined;
  const step = ANCHORS_A_TILE * Math.ceil(MULTIPLY_ADDS_A_TASK / (ANCHORS_A_TILE * cost));
  const strips = blocksOf(anchors, step).map((strip, index) => ({
    clouds: { nodes, parts },
    anchors: strip,
    first: index * step,
    out: { distances, choices },
  }));
  if (size > 0) await job.all(searchStrip, strips);
  return { distances, choices: choices ?? [] };
}
