// Batch training: the learning step of the paper's Algorithm 1, one level at a time.

import { HyperfeaturesError } from '../../base/errors.js';
import type { SparseMatrix } from '../../base/matrix.js';
import { seedFor } from '../../base/random.js';
import type { MaskScheme } from '../../datasets/annotations/mask.js';
import type { Example } from '../../images/example.js';
import { channelsOf } from '../../images/feature-maps.js';
import type { Run } from '../../images/run.js';
import type { WorkingImage } from '../../images/working.js';
import { learnCoder } from '../../learn/coder.js';
import { learnLda } from '../../learn/lda.js';
import { unusedWords } from '../../learn/mixture.js';
import { learnProjection } from '../../learn/projection.js';
import { recycle } from '../../runtime/spare.js';
import { type Descriptor, nameOfDescriptor } from '../descriptors/descriptor.js';
import type { Encoder, Level, Stream } from '../levels.js';
import { checkSettings, type Input, type LevelPlan, planEncoder } from '../plan.js';
import type { EncoderSettings } from '../settings.js';
import { type Preprocessing, withRoomForCoordinates } from '../stages/preprocessing.js';

import { loadSample, sampleRows, type Unfinished } from './sample.js';
import { learnInput } from './survey.js';

/** What every level learns from. */
interface Batch {
  run: Run;
  settings: EncoderSettings;
  images: WorkingImage[];
}

/** The options of one fit, which reports its rounds as `stage`. */
function fitting({ run, settings }: Batch, stage: string) {
  const { iterations, tolerance, seed } = settings;
  const onIteration = (done: number) => run.progress(stage, done, iterations);
  onIteration(0);
  return { iterations, tolerance, seed: seedFor(seed, stage), onIteration };
}

/**
 * LDA's sample size, relative to a codebook's. It is smaller, as a document pools some 30 features.
 */
const DOCUMENTS_PER_ROW = 0.2;

/** Inference may stop early: the last small changes of γ do not change the features. */
const INFERENCE = { iterations: 20, tolerance: 0.005 };

/** PCA needs a far smaller sample than a codebook. */
const PCA_SAMPLE = { images: 128, rows: 20_000 };

const nameOfTop = ({ descriptor, levels }: Stream) =>
  `${nameOfDescriptor(descriptor)} level ${levels.length}`;

async function learnPreprocessing(
  { run, settings: { seed }, images }: Batch,
  stream: Stream,
  { pca, coordinates }: LevelPlan,
): Promise<Preprocessing> {
  if (pca.dimensions === 0 && coordinates === 0) return { coordinates };
  const stage = `${nameOfTop(stream)}: PCA`;
  const few = images.slice(0, PCA_SAMPLE.images);
  const rows = await sampleRows(run, few, { stream }, { stage, count: PCA_SAMPLE.rows, seed });
  const projection = await learnProjection(run.job, rows, {
    ...pca,
    dimensions: Math.min(pca.dimensions || rows.cols, rows.cols),
    seed: seedFor(seed, stage),
  });
  recycle(rows.data);
  return {
    projection: coordinates > 0 ? withRoomForCoordinates(projection) : projection,
    coordinates,
  };
}

async function learnLevel(batch: Batch, stream: Stream, plan: LevelPlan): Promise<Level> {
  const { run, settings, images } = batch;
  const name = nameOfTop(stream);
  const sample = (what: string, top: Unfinished['top'], count: number) =>
    sampleRows(
      run,
      images,
      { stream, top },
      { stage: `${name}: ${what}`, count, seed: settings.seed },
    );

  const preprocessing = await learnPreprocessing(batch, stream, plan);
  const rows = await sample('features', preprocessing, settings.sampleRows);
  const coder = await learnCoder(run.job, rows, {
    ...plan.coder,
    projection: preprocessing.projection,
    ...fitting(batch, `${name}: codebook`),
  });
  recycle(rows.data);
  const unused = unusedWords(coder.mixture).length;
  if (unused > 0) {
    run.warn(
      `${name}: ${unused} of ${plan.coder.words} words are unused, because the sample has too ` +
        'few different patches. Train on more images, or with fewer words.',
    );
  }
  const { ignoresBlanks, neighbourhood, output, squareRoots } = plan;
  const level: Level = {
    ...preprocessing,
    coder,
    ignoresBlanks,
    neighbourhood,
    output,
    squareRoots,
  };
  if (!plan.topics) return level;

  const { document, count: topics } = plan.topics;
  const documents = await sample(
    'documents',
    { level, document },
    settings.sampleRows * DOCUMENTS_PER_ROW,
  );
  const ldaOptions = { ...fitting(batch, `${name}: topics`), topics, inference: INFERENCE };
  const { lda } = await learnLda(run.job, documents as SparseMatrix, ldaOptions);
  return { ...level, topics: { document, lda } };
}

/** The length of the caller's own descriptors is known only once their maps have been seen. */
function fitted(descriptor: Descriptor, images: WorkingImage[]): Descriptor {
  if (!('length' in descriptor) || !images[0].maps) return descriptor;
  const [length, other] = new Set(images.flatMap(({ maps = [] }) => maps.map(channelsOf)));
  if (other === undefined) return { ...descriptor, length };
  throw new HyperfeaturesError(
    'INVALID_DATA',
    `Some maps have ${length} channels, and some ${other}`,
  );
}

/** Learns every stream from some working images. */
export async function learnStreams(batch: Batch, input: Input): Promise<Encoder> {
  const { streams: plans, ...planned } = planEncoder(batch.settings, input);
  const streams: Stream[] = [];
  for (const { descriptor, levels } of plans) {
    const stream: Stream = { descriptor: fitted(descriptor, batch.images), levels: [] };
    // For l = 0, ..., N: cluster F(l), over images, positions and scales, into level l's codebook.
    for (const plan of levels) stream.levels.push(await learnLevel(batch, stream, plan));
    streams.push(stream);
  }
  return { ...planned, streams };
}

/** Learns an encoder from a sample of examples. */
export async function learnInBatch(
  run: Run,
  settings: EncoderSettings,
  examples: Example[],
  masks?: MaskScheme,
) {
  checkSettings(settings);
  const input = await learnInput(run, settings, examples);
  const { preparation } = planEncoder(settings, input);
  const images = await loadSample(run, examples, { preparation, masks, seed: settings.seed });
  return { encoder: await learnStreams({ run, settings, images }, input), images };
}
