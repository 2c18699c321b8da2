import { fitLda, type Lda, type Matrix } from 'hyperfeatures/kernels';
import { loadBackend } from '../../dist/backend/load.js';
import { range, sliceRows, takeRows, toDense } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { climb } from '../../dist/features/levels.js';
import { pool } from '../../dist/features/stages/pooling.js';
import { workingImage } from '../../dist/images/working.js';
import { Context } from '../../dist/runtime/context.js';
import { WORKING_SIZE } from '../data/images.ts';
import { encoderOf, PLAIN_SETTINGS } from '../data/models.ts';
import type { Workload } from '../data/workload.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { cosineOfRows, joined } from '../harness/quality.ts';

interface Shape {
  coder: 'vq' | 'gmm';
  words: number;
  k: number;
}

const PAPER: Shape = { coder: 'vq', words: 200, k: 100 };

const SHAPES = {
  headline: [PAPER, { ...PAPER, coder: 'gmm' as const }],
  sweep: [{ words: 16 }, { words: 4096 }, { k: 8 }, { k: 512 }].map((change) => ({
    ...PAPER,
    ...change,
  })),
};

const IMAGES = 16;
const DOCUMENTS = 4000;
const ROUNDS = 5;

/** For each of some images, the word counts of its neighbourhoods at level 0. */
async function histograms(workload: Workload, { coder, words }: Shape): Promise<Matrix[]> {
  const model = await workload.model({ ...PLAIN_SETTINGS, coder, words });
  const [stream] = (await encoderOf(model)).streams;
  const context = new Context(loadBackend('native'));
  return (await workload.pictures(WORKING_SIZE, 'grey')).slice(0, IMAGES).map((raster) => {
    const image = workingImage(context, { raster, original: raster, working: raster });
    const [{ codes, level }] = climb(context, stream, image);
    return toDense(pool(context, codes, level.neighbourhood, 'sum').values);
  });
}

/** A sample of all images' neighbourhoods. α is 1/k, the peers' default, which they cannot learn. */
async function prepareCorpus(workload: Workload, shape: Shape) {
  const images = await histograms(workload, shape);
  const data = joined(images.map((image) => image.data));
  const all = { data, rows: data.length / shape.words, cols: shape.words };
  const counts = takeRows(all, new Random(0).shuffle(range(all.rows)).slice(0, DOCUMENTS));
  return { image: images[0], counts, k: shape.k, alpha: 1 / shape.k };
}

const labelOf = (counts: Matrix, { coder, k }: Shape) =>
  `${counts.rows} x ${counts.cols} ${coder}, k=${k}`;

/** The fallback takes seconds on all the documents. */
function fewerDocuments<Input extends { counts: Matrix }>(input: Input) {
  const counts = sliceRows(input.counts, 0, 400);
  return { input: { ...input, counts }, share: counts.rows / input.counts.rows };
}

const inference = atSizes(SHAPES, (shape, tier) =>
  defineCase({
    name: 'lda-inference',
    tier,
    async prepare(workload) {
      const { image, counts, k, alpha } = await prepareCorpus(workload, shape);
      const { topics } = await fitLda(counts, { k, alpha, iterations: 10 });
      const given = { k, alpha, init: topics, iterations: 0, threads: 1 };
      const native = await fitLda(image, { ...given, backend: 'native' });
      const typescript = await fitLda(image, { ...given, backend: 'typescript' });
      return { counts: image, topics, alpha, native, typescript };
    },
    size: ({ counts }) => labelOf(counts, shape),
    run: (input, { backend }) => input[backend].infer(input.counts),
    reduce: fewerDocuments,
    peers: 'lda.infer',
    quality: cosineOfRows(
      ({ data }: Matrix) => data,
      () => shape.k,
    ),
  }),
);

const training = atSizes(SHAPES, (shape, tier) =>
  defineCase({
    name: 'lda-training',
    tier,
    async prepare(workload) {
      const { counts, k, alpha } = await prepareCorpus(workload, shape);
      const { topics } = await fitLda(counts, { k, alpha, iterations: 0 });
      return { counts, k, alpha, topics, rounds: ROUNDS };
    },
    size: ({ counts }) => `${labelOf(counts, shape)}, ${ROUNDS} rounds`,
    run: ({ counts, k, alpha, topics }, engine) =>
      fitLda(counts, { k, alpha, init: topics, iterations: ROUNDS, tolerance: 0, ...engine }),
    reduce: fewerDocuments,
    peers: 'lda.train',
    quality: {
      name: 'bound for a document',
      flatten: ({ topics }: Lda) => topics.data,
      async score(answer, _, { counts, k, alpha, topics }) {
        const init = { ...topics, data: answer };
        return (await fitLda(counts, { k, alpha, init, iterations: 1 })).history[0] / counts.rows;
      },
    },
  }),
);

export const ldaCases = [...inference, ...training];
