import { type Descriptors, densePhog, type Matrix } from 'hyperfeatures/kernels';
import { type BackendName, type Clouds, PHOG_LENGTH } from '../../dist/backend/backend.js';
import { loadBackend } from '../../dist/backend/load.js';
import { range, sliceRows, takeRows, zeros } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { pyramidOf } from '../../dist/features/descriptors/pyramid.js';
import { ARCS, partsOf } from '../../dist/features/neighbour-graph.js';
import { nameOfSize, PHOTO, SCREEN, type Size, WORKING_SIZE } from '../data/images.ts';
import type { Workload } from '../data/workload.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { cosineOfRows } from '../harness/quality.ts';
import { countImages } from './shared.ts';

const SMALL = { width: 96, height: 96 };

/** OpenCV's cells must be equal and lie on the patches' grid, so 32 and 8 stand for 30 and 10. */
const geometry = { layers: 5, layersPerOctave: 2, stride: 8, patchSize: 32 };

const phogCases = atSizes(
  { headline: [WORKING_SIZE], sweep: [SMALL, SCREEN, PHOTO] },
  (size, tier) =>
    defineCase({
      name: 'phog',
      tier,
      prepare: async (workload) => {
        return { images: (await workload.pictures(size, 'grey')).slice(0, 8), geometry };
      },
      size: () => `${nameOfSize(size)} pyramid`,
      images: countImages,
      async run({ images }, engine) {
        let last: Descriptors | undefined;
        for (const image of images) last = await densePhog(image, { ...geometry, ...engine });
        return last as Descriptors;
      },
      peers: 'phog.describe',
      quality: cosineOfRows(
        ({ descriptors }: Descriptors) => descriptors.data,
        () => PHOG_LENGTH,
      ),
    }),
);

const ARC4 = ARCS[3];
/** The paper's M. */
const EACH = 5;
const [NEAR, FAR] = [15, 90];

/** One image's clouds at both radii, and anchors that are made of another image's patches. */
async function prepareSearch(workload: Workload, size: Size, count: number) {
  const [image] = await workload.pictures(size, 'grey');
  const other = (await workload.pictures(WORKING_SIZE, 'grey')).at(-1) ?? image;
  const { descriptors } = await densePhog(other);
  const random = new Random(0);
  const drawn = (rows: number) =>
    takeRows(
      descriptors,
      range(rows).map(() => random.below(descriptors.rows)),
    );
  const { descriptors: nodes, layout } = await densePhog(image);
  const [near, far] = [NEAR, FAR].map((radius) => ({
    nodes,
    parts: partsOf(pyramidOf(layout, layout.patch, layout).grids, ARC4, {
      radius,
      stride: layout.stride,
    }),
  }));
  return {
    near,
    far,
    ...withAnchors(
      nodes,
      drawn(count / EACH),
      ARC4.map(() => drawn(count)),
    ),
  };
}

function withAnchors(nodes: Matrix, roots: Matrix, parts: Matrix[]) {
  const distances = zeros(nodes.rows, parts[0].rows);
  const choices = parts.map(() => new Int32Array(distances.data.length));
  return { anchors: { roots, parts }, out: { distances, choices } };
}

type Search = Awaited<ReturnType<typeof prepareSearch>>;

function search(clouds: Clouds, { anchors, out }: Search, backend: BackendName = 'native') {
  loadBackend(backend).searchClouds(clouds, anchors, out);
  return out.distances;
}

/** The paper's search: each root meets its neighbours one by one, with the same SIMD distance. */
function scan(clouds: Clouds, { anchors, out }: Search): void {
  const count = anchors.roots.rows;
  const pairs = Int32Array.from(range(clouds.nodes.rows * count));
  const roots = pairs.map((pair) => Math.floor(pair / count));
  const models = pairs.map((pair) => pair % count);
  const distances = { ...out.distances, rows: pairs.length, cols: EACH };
  loadBackend('native').scanClouds(clouds, anchors, { roots, models }, { ...out, distances });
}

const SEARCHES = {
  headline: [{ size: WORKING_SIZE, count: 320 }],
  sweep: [
    { size: SMALL, count: 320 },
    { size: WORKING_SIZE, count: 15 },
    { size: WORKING_SIZE, count: 1280 },
    { size: SCREEN, count: 60 },
  ],
};

/** About a second of the fallback, in pairs of a node and an anchor. */
const FALLBACK_PAIRS = 2e5;

// These run the kernels on this thread, into memory that is reused, as training and scoring do.
const searchCases = atSizes(SEARCHES, ({ size, count }, tier) =>
  defineCase({
    name: 'latent-search',
    tier,
    prepare: (workload) => prepareSearch(workload, size, count),
    size: () => `${nameOfSize(size)}, Arc4, ${count} anchors, t=${FAR}`,
    run: (input, { backend }) => search(input.far, input, backend),
    reduce(input) {
      const { far, anchors } = input;
      const roots = sliceRows(
        anchors.roots,
        0,
        Math.ceil(FALLBACK_PAIRS / (EACH * far.nodes.rows)),
      );
      const parts = anchors.parts.map((part) => sliceRows(part, 0, EACH * roots.rows));
      const fewer = withAnchors(far.nodes, roots, parts);
      return { input: { ...input, ...fewer }, share: (EACH * roots.rows) / count };
    },
    extras: [
      { name: `t=${NEAR}`, run: (input) => search(input.near, input) },
      { name: `scan at t=${NEAR}`, run: (input) => scan(input.near, input) },
      { name: `scan at t=${FAR}`, run: (input) => scan(input.far, input) },
    ],
    remark: ({ native, ...others }) =>
      `t=${FAR} takes ${(native / others[`t=${NEAR}`]).toFixed(2)}× the time of t=${NEAR}, ` +
      `and is ${(others[`scan at t=${FAR}`] / native).toFixed(0)}× as fast as the scan`,
  }),
);

export const cloudCases = [...phogCases, ...searchCases];
