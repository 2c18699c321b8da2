// Batch training: the learning step of the paper's Algorithm 1, one level at a time.

import { HyperfeaturesError } from '../../base/errors.js';
import type { SparseMatrix } from '../../base/matrix.js';
import { seedFor } from '../../base/random.js';
import type { Example } from '../../images/example.js';
import { channelsOf } from '../../images/feature-maps.js';
import type { Training } from '../../images/run.js';
import type { WorkingImage } from '../../images/working.js';
import { learnCoder } from '../../learn/coder.js';
import { learnLda } from '../../learn/lda.js';
import { unusedWords } from '../../learn/mixture.js';
import { learnProjection } from '../../learn/projection.js';
import { recycle } from '../../runtime/spare.js';
import { type Descriptor, nameOfDescriptor } from '../descriptors/descriptor.js';
import type { Encoder, Level, Stream } from '../levels.js';
import { type LevelPlan, planEncoder, planFront } from '../plan.js';
import { type Preprocessing, withRoomForCoordinates } from '../stages/preprocessing.js';
import { measureIntensity } from './intensity.js';
import { loadSample, sampleRows } from './sample.js';

/** The options of one fit, which reports its rounds as `stage`. */
function fitting(training: Training, stage: string) {
  const { iterations, tolerance, seed } = training.settings;
  const onIteration = (done: number) => training.progress(stage, done, iterations);
  onIteration(0);
  return { iterations, tolerance, seed: seedFor(seed, stage), onIteration };
}

/** A document holds some thirty features, so topics need fewer rows than a codebook. */
const DOCUMENTS_A_ROW = 0.2;

/** Inference may stop early: the last small changes of γ do not change the features. */
const INFERENCE = { iterations: 20, tolerance: 0.005 };

/** Principal components need far less than a codebook. */
const PCA_SAMPLE = { images: 128, rows: 20_000 };

const nameOfTop = ({ descriptor, levels }: Stream) =>
  `${nameOfDescriptor(descriptor)} level ${levels.length}`;

async function learnPreprocessing(
  training: Training,
  images: WorkingImage[],
  stream: Stream,
  { pca, coordinates }: LevelPlan,
): Promise<Preprocessing> {
  if (pca.dimensions === 0 && coordinates === 0) return { coordinates };
  const stage = `${nameOfTop(stream)}: PCA`;
  const rows = await sampleRows(
    training,
    stage,
    images.slice(0, PCA_SAMPLE.images),
    { stream },
    PCA_SAMPLE.rows,
  );
  const projection = await learnProjection(training.job, rows, {
    ...pca,
    dimensions: Math.min(pca.dimensions || rows.cols, rows.cols),
    seed: seedFor(training.settings.seed, stage),
  });
  recycle(rows.data);
  return {
    projection: coordinates > 0 ? withRoomForCoordinates(projection) : projection,
    coordinates,
  };
}

async function learnLevel(
  training: Training,
  images: WorkingImage[],
  stream: Stream,
  plan: LevelPlan,
): Promise<Level> {
  const { job, settings } = training;
  const name = nameOfTop(stream);
  const front = await learnPreprocessing(training, images, stream, plan);
  const rows = await sampleRows(
    training,
    `${name}: features`,
    images,
    { stream, top: front },
    settings.sampleRows,
  );
  const coder = await learnCoder(job, rows, {
    ...plan.coder,
    projection: front.projection,
    ...fitting(training, `${name}: codebook`),
  });
  recycle(rows.data);
  const unused = unusedWords(coder.mixture).length;
  if (unused > 0) {
    training.warn(
      `${name}: ${unused} of ${plan.coder.words} words are unused, because the sample has too ` +
        'few different patches. Train on more images, or with fewer words.',
    );
  }
  const { ignoresBlanks, neighbourhood, output, squareRoots } = plan;
  const level: Level = { ...front, coder, ignoresBlanks, neighbourhood, output, squareRoots };
  if (!plan.topics) return level;

  const { document, count: topics } = plan.topics;
  const stack = { stream, top: { level, document } };
  const wanted = settings.sampleRows * DOCUMENTS_A_ROW;
  const documents = await sampleRows(training, `${name}: documents`, images, stack, wanted);
  const ldaOptions = { ...fitting(training, `${name}: topics`), topics, inference: INFERENCE };
  const { lda } = await learnLda(job, documents as SparseMatrix, ldaOptions);
  return { ...level, topics: { document, lda } };
}

/** The descriptor, with what only the sample can tell. */
function fitted(descriptor: Descriptor, images: WorkingImage[]): Descriptor {
  if (descriptor.kind !== 'own') return descriptor;
  const [length, other] = new Set(images.flatMap(({ maps = [] }) => maps.map(channelsOf)));
  if (other === undefined) return { ...descriptor, length };
  throw new HyperfeaturesError(
    'INVALID_DATA',
    `Some maps have ${length} channels, and some ${other}`,
  );
}

/** Learns every stream from a sample of examples. */
export async function learnInBatch(training: Training, examples: Example[]) {
  const { settings } = training;
  planEncoder(settings); // Settings that are at odds are refused before any image is read.
  const intensity = await measureIntensity(training, examples, planFront(settings).preparation);
  const { preparation, streams: plans, mirror } = planEncoder(settings, intensity);
  const images = await loadSample(training, examples, preparation);
  const streams: Stream[] = [];
  for (const { descriptor, levels } of plans) {
    const stream: Stream = { descriptor: fitted(descriptor, images), levels: [] };
    // For l = 0, ..., N: cluster F(l), over images, positions and scales, into level l's codebook.
    for (const plan of levels) stream.levels.push(await learnLevel(training, images, stream, plan));
    streams.push(stream);
  }
  const encoder: Encoder = { preparation, streams, mirror };
  return { encoder, images };
}
