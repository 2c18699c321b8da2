// Learns the reduction: a PCA of the final vectors of the sample's images.

import { invalid } from '../../base/errors.js';
import { blocksOf, FLOATS_PER_MEGABYTE, type Matrix } from '../../base/matrix.js';
import { seedFor } from '../../base/random.js';
import type { Run } from '../../images/run.js';
import type { WorkingImage } from '../../images/working.js';
import { learnProjection } from '../../learn/projection.js';
import { defineOperation } from '../../runtime/operation.js';
import { type Shared, sharedMatrix, sharing, unpack } from '../../runtime/shared.js';
import { type Encoder, encodeImage, vectorLength } from '../levels.js';
import type { EncoderSettings } from '../settings.js';
import type { Spans } from '../stages/windows.js';

/** Fewer rows than this for each dimension leave the last components to chance. */
const ROWS_PER_DIMENSION = 8;

/** The most windows along each side of an image. More would be near copies of each other. */
const MAX_WINDOWS = 4;

/**
 * `count` overlapping windows along a side, each over half as long as it. A single one covers it
 * all.
 */
function spans(side: number, count: number): Spans {
  const step = side / (2 * count - 1 + (count > 1 ? 2 : 0));
  const from = Array.from({ length: count }, (_, index) => index * step);
  const to = from.map((start) => start + side - (count - 1) * step);
  return { from, to, low: from, high: to };
}

const encodeWindows = defineOperation(
  import.meta.url,
  'encode windows',
  (
    context,
    input: { encoder: Shared<Encoder>; image: WorkingImage; count: number; out: Matrix },
  ) => {
    const { image, count } = input;
    const windows = { x: spans(image.size.width, count), y: spans(image.size.height, count) };
    input.out.data.set(encodeImage(context, unpack(input.encoder), image, windows).data);
  },
);

/**
 * If there are too few images for the PCA, each contributes the vectors of several large windows.
 */
export async function withReduction(
  run: Run,
  settings: EncoderSettings,
  encoder: Encoder,
  sample: WorkingImage[],
): Promise<Encoder> {
  const { job } = run;
  const { dimensions, finalWhitening, memory } = settings;
  if (dimensions === 0) return encoder;
  const cols = vectorLength(encoder);
  if (dimensions > cols)
    throw invalid('dimensions', `at most the ${cols} that the levels give`, dimensions);

  const count = Math.min(
    Math.ceil(Math.sqrt((ROWS_PER_DIMENSION * dimensions) / sample.length)),
    MAX_WINDOWS,
  );
  const each = count ** 2;
  const images = sample.slice(0, Math.ceil((memory * FLOATS_PER_MEGABYTE) / (each * cols)));
  const rows = sharedMatrix(each * images.length, cols);
  const rowsOfImages = blocksOf(rows, each);
  await sharing(encoder, (shared) =>
    job.each(
      images.entries(),
      ([index, image]) =>
        job.run(encodeWindows, { encoder: shared, image, count, out: rowsOfImages[index] }),
      (done) => run.progress('final projection', done, images.length),
    ),
  );
  if (rows.rows <= dimensions) {
    run.warn(
      `Some of the ${dimensions} dimensions are unused, because there are too few images to learn them from.`,
    );
  }
  // With few images the minor components are noise, which whitening would amplify.
  const whitening = finalWhitening * Math.min(1, images.length / dimensions);
  const seed = seedFor(settings.seed, 'reduction');
  return {
    ...encoder,
    reduction: await learnProjection(job, rows, { dimensions, whitening, seed }),
  };
}
