import type { z } from 'zod';
import type { Candidates } from '../backend/backend.js';
import {
  ARCS,
  type Architecture,
  eachOf,
  freeParts,
  rectanglesFor,
  rootsOnly,
} from '../cloud/graph.js';
import { searchPart } from '../cloud/search.js';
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
  if (lists?.length !== nodes)
    throw invalid('each part of neighbours', `${nodes} lists`, lists, 'INVALID_DATA');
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
  partitions: settingsShape.partitions.optional(),
  freeParts: settingsShape.freeParts.optional(),
  radius: number(0, 1e6).default(30),
  choices: flag().default(true),
};

function candidatesOf(
  source: Graph | Descriptors,
  nodes: number,
  options: z.output<z.ZodObject<typeof shape>>,
): Candidates[] {
  if ('neighbours' in source && Array.isArray(source.neighbours))
    return source.neighbours.map((lists) => listed(lists, nodes));
  const { grids, stride } = (source as Descriptors).layout ?? {};
  if (!grids || countNodes(grids) !== nodes) {
    throw invalid(
      'the source',
      'the result of densePhog or denseSift, or { descriptors, neighbours }',
      source,
      'INVALID_DATA',
    );
  }
  const { partitions, radius } = options;
  const architecture: Architecture = options.freeParts
    ? freeParts(options.freeParts)
    : partitions
      ? eachOf(partitions)
      : ARCS[options.architecture - 1];
  return architecture.map((part) => rectanglesFor(grids, part, { radius, stride }));
}

/** Searches for the anchors from `first` on, and writes their columns of the results. */
const searchStrip = defineTask(
  import.meta.url,
  'search',
  (
    context,
    input: {
      nodes: Matrix;
      parts: Candidates[];
      anchors: Matrix;
      first: number;
      out: LatentMatches;
    },
  ) => {
    const { nodes, anchors, first, out } = input;
    const isWhole = anchors.rows === out.distances.cols;
    const distances = isWhole
      ? out.distances
      : context.matrix('distances', nodes.rows, anchors.rows);
    if (!isWhole) distances.data.fill(0);
    const place = (strip: Float32Array | Int32Array, whole: Float32Array | Int32Array) => {
      for (let node = 0; !isWhole && node < nodes.rows; node++) {
        whole.set(
          strip.subarray(node * anchors.rows, (node + 1) * anchors.rows),
          node * out.distances.cols + first,
        );
      }
    };
    for (const [part, candidates] of [rootsOnly(nodes.rows), ...input.parts].entries()) {
      const slice = zeros(anchors.rows, nodes.cols);
      for (const row of range(anchors.rows)) {
        slice.data.set(
          rowOf(anchors, row).subarray(part * nodes.cols, (part + 1) * nodes.cols),
          row * nodes.cols,
        );
      }
      const wanted: Int32Array | undefined = out.choices[part - 1];
      const choices =
        wanted && (isWhole ? wanted : context.integers('choices', distances.data.length));
      searchPart(context, slice, nodes, candidates, { distances, choices });
      if (choices && wanted) place(choices, wanted);
    }
    place(distances.data, out.distances.data);
  },
);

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
  const out = {
    distances: {
      data: job.isInline ? new Float32Array(size) : sharedFloats(size),
      rows: nodes.rows,
      cols: anchors.rows,
    },
    choices: parsed.choices
      ? parts.map(() => (job.isInline ? new Int32Array(size) : sharedIntegers(size)))
      : [],
  };
  const step = 64 * Math.ceil(2e7 / cost);
  const strips = blocksOf(anchors, step).map((strip, index) => ({
    nodes,
    parts,
    anchors: strip,
    first: index * step,
    out,
  }));
  if (size > 0) await job.all(searchStrip, strips);
  return out;
}
