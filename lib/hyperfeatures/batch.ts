// Batch training: the learning step of the paper's Algorithm 1, one level at a time.

import type { Affine } from '../backend/backend.js';
import type { Example } from '../images/example.js';
import type { WorkingImage } from '../images/working.js';
import { blocksOf, type Matrix, type Rows, type SparseMatrix } from '../maths/matrix.js';
import { seedFor } from '../maths/random.js';
import type { Job } from '../runtime/job.js';
import { sharedMatrix } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import { learnCoder } from '../stages/coder.js';
import { learnLda } from '../stages/lda.js';
import { blockRows } from '../stages/learner.js';
import { unusedWords } from '../stages/mixture.js';
import { learnProjection, project } from '../stages/projection.js';
import type { Training } from '../training.js';
import type { Encoder, Level, Stream } from './levels.js';
import { type LevelPlan, planEncoder } from './plan.js';
import { loadSample, sampleRows } from './sample.js';

const projectBlock = defineTask(
  import.meta.url,
  'project',
  (context, { projection, rows, out }: { projection: Affine; rows: Rows; out: Matrix }) =>
    out.data.set(project(context, projection, rows).data),
);

async function projectAll(job: Job, projection: Affine, rows: Rows): Promise<Matrix> {
  const projected = sharedMatrix(rows.rows, projection.weights.cols);
  const size = blockRows(projection.weights.data.length);
  const outs = blocksOf(projected, size);
  await job.all(
    projectBlock,
    blocksOf(rows, size).map((block, index) => ({ projection, rows: block, out: outs[index] })),
  );
  return projected;
}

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

async function learnLevel(
  training: Training,
  images: WorkingImage[],
  stream: Stream,
  plan: LevelPlan,
): Promise<Level> {
  const { job, settings } = training;
  const name = `${stream.descriptor.kind} level ${stream.levels.length}`;
  const sample = await sampleRows(
    training,
    `${name}: features`,
    images,
    { stream },
    settings.sampleRows,
  );

  const options = fitting(training, `${name}: codebook`);
  const projection =
    plan.projection &&
    (await learnProjection(job, sample, { ...plan.projection, seed: options.seed }));
  const rows = projection ? await projectAll(job, projection, sample) : sample;
  const coder = await learnCoder(job, rows, { ...plan.coder, ...options });
  const unused = unusedWords(coder.mixture).length;
  if (unused > 0) {
    training.warn(
      `${name}: ${unused} of ${plan.coder.words} words are unused, because the sample has too ` +
        'few different patches. Train on more images, or with fewer words.',
    );
  }
  const { neighbourhood, squareRoots } = plan;
  const level: Level = { projection, coder, neighbourhood, squareRoots };
  if (!plan.topics) return level;

  const { document, count: topics } = plan.topics;
  const stack = { stream, top: { level, document } };
  const wanted = settings.sampleRows * DOCUMENTS_A_ROW;
  const documents = await sampleRows(training, `${name}: documents`, images, stack, wanted);
  const ldaOptions = { ...fitting(training, `${name}: topics`), topics, inference: INFERENCE };
  const { lda } = await learnLda(job, documents as SparseMatrix, ldaOptions);
  return { ...level, topics: { document, lda } };
}

/** Learns every stream from a sample of examples. */
export async function learnInBatch(training: Training, examples: Example[]): Promise<Encoder> {
  const { preparation, streams: plans } = planEncoder(training.settings);
  const images = await loadSample(training, examples, preparation);
  const streams: Stream[] = [];
  for (const { descriptor, levels } of plans) {
    const stream: Stream = { descriptor, levels: [] };
    // For l = 0, ..., N: cluster F(l), over images, positions and scales, into level l's codebook.
    for (const plan of levels) stream.levels.push(await learnLevel(training, images, stream, plan));
    streams.push(stream);
  }
  return { preparation, streams };
}
