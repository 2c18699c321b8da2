// Batch training: the learning step of the paper's Algorithm 1, one level at a time.

import type { Affine } from '../backend/backend.js';
import type { WorkingImage } from '../images/working.js';
import { blocksOf, type Matrix, type Rows } from '../maths/matrix.js';
import { seedFor } from '../maths/random.js';
import type { Job } from '../runtime/job.js';
import { sharedMatrix } from '../runtime/shared.js';
import { defineTask } from '../runtime/task.js';
import { learnCoder } from '../stages/coder.js';
import { blockRows } from '../stages/learner.js';
import { unusedWords } from '../stages/mixture.js';
import { learnProjection, project } from '../stages/projection.js';
import type { Training } from '../training.js';
import type { Level, Stream } from './levels.js';
import type { LevelPlan, StreamPlan } from './plan.js';
import { sampleFeatures } from './sample.js';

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

async function learnLevel(
  training: Training,
  name: string,
  plan: LevelPlan,
  sample: Rows,
): Promise<Level> {
  const { job, settings } = training;
  const { iterations, tolerance } = settings;
  const seed = seedFor(settings.seed, name);

  const projection =
    plan.projection && (await learnProjection(job, sample, { ...plan.projection, seed }));
  const rows = projection ? await projectAll(job, projection, sample) : sample;

  const onIteration = (done: number) => training.progress(`${name}: codebook`, done, iterations);
  onIteration(0);
  const fitting = { iterations, tolerance, seed, onIteration };
  const coder = await learnCoder(job, rows, { ...plan.coder, ...fitting });
  onIteration(iterations);

  const unused = unusedWords(coder.mixture).length;
  if (unused > 0) {
    training.warn(
      `${name}: ${unused} of ${plan.coder.words} words are unused, because the sample has too ` +
        'few different patches. Train on more images, or with fewer words.',
    );
  }
  return { projection, coder, neighbourhood: plan.neighbourhood, squareRoots: plan.squareRoots };
}

export async function learnStream(
  training: Training,
  { descriptor, levels }: StreamPlan,
  images: WorkingImage[],
): Promise<Stream> {
  const stream: Stream = { descriptor, levels: [] };
  // For l = 0, ..., N: cluster F(l), over images, positions and scales, to get level l's codebook.
  for (const [index, plan] of levels.entries()) {
    const name = `${descriptor.kind} level ${index}`;
    const sample = await sampleFeatures(training, `${name}: features`, images, stream);
    stream.levels.push(await learnLevel(training, name, plan, sample));
  }
  return stream;
}
