// The pilot: small encoders, one for each choice of settings, describe a sample of the training images.

import { FLOATS_PER_MEGABYTE, type Matrix, rowOf, sliceRows, sum } from '../../base/matrix.js';
import type { GroupedExample } from '../../datasets/groups.js';
import { type Encoder, encodeImage, layoutOf, vectorLength } from '../../features/levels.js';
import { boundsOf, planEncoder, planInput } from '../../features/plan.js';
import type { EncoderSettings } from '../../features/settings.js';
import { learnStreams } from '../../features/training/batch.js';
import { loadSample } from '../../features/training/sample.js';
import { learnStatistics } from '../../features/training/survey.js';
import type { Example } from '../../images/example.js';
import type { ImageLimits } from '../../images/limits.js';
import { defineImageOperation } from '../../images/operations.js';
import type { Run } from '../../images/run.js';
import { decodeImage, workingImage } from '../../images/working.js';
import { strataOf } from '../../learn/labels.js';
import { gramsOf } from '../../learn/svm/gram.js';
import { type Shared, sharedMatrix, sharing, unpack } from '../../runtime/shared.js';
import type { Labelled } from './labels.js';

export type Item = Labelled<GroupedExample>;
export type Choice = Partial<EncoderSettings>;

/** Fisher vectors of a few words are quick to learn, and rank the choices as larger encoders do. */
const PILOT = {
  layers: 4,
  layersPerOctave: 1,
  coder: 'gmm',
  words: [24],
  colour: [8],
  colourWeight: 1,
  topics: [0],
  pca: [32],
  whitening: [0],
  temperature: [1.3],
  varianceFloor: [0.05],
  outputs: ['fisher'],
  outputWeights: [1],
  spatialPyramid: ['1x1'],
  mirror: 0,
  sampleRows: 8000,
  iterations: 4,
} satisfies Choice;

/** How many images the codebooks learn from, and the most that are validated on. */
const IMAGES = { codebooks: 32, validation: 400 };

/** With fewer of each class, nothing is learned of it. A set of many classes gives only some. */
const MIN_PER_CLASS = 8;

function pilotSettings(settings: EncoderSettings, choice: Choice): EncoderSettings {
  const { size, stride, colour, coordinates } = { ...settings, ...choice };
  return {
    ...settings,
    ...choice,
    ...PILOT,
    size: boundsOf(size)[0] > boundsOf('auto')[0] ? 'auto' : size,
    stride: Math.max(stride, 8),
    colour: colour.some(Boolean) ? PILOT.colour : [0],
    coordinates: [coordinates.some(Boolean) ? 1 : 0],
  };
}

/** At most `count` of some examples that are in random order, with equally many of each class. */
function balancedSample(examples: Item[], count: number): Item[] {
  const strata = strataOf(examples.map(({ target }) => target));
  const classes = [...Map.groupBy(examples, (_, index) => strata[index]).values()];
  const each = Math.max(Math.floor(count / classes.length), MIN_PER_CLASS);
  const chosen = new Set(classes.flatMap((members) => members.slice(0, each)).slice(0, count));
  return examples.filter((example) => chosen.has(example));
}

/** They share one working image. */
async function learnEncoders(run: Run, plans: EncoderSettings[], examples: Example[]) {
  const [first] = plans;
  const statistics = await learnStatistics(run, planInput(first).preparation, examples);
  const { preparation } = planEncoder(first, planInput(first, statistics));
  const images = await loadSample(
    run,
    examples,
    { preparation, seed: first.seed },
    IMAGES.codebooks,
  );
  return Array.fromAsync(plans, (settings) =>
    learnStreams({ run, settings, images }, planInput(settings, statistics)),
  );
}

const encodeByEach = defineImageOperation(
  import.meta.url,
  'encode by each',
  async (context, { image }, settings: { encoders: Shared<Encoder[]>; limits: ImageLimits }) => {
    const encoders = unpack(settings.encoders);
    const decoded = await decodeImage(image, encoders[0].preparation, settings.limits);
    const working = workingImage(context, decoded);
    return encoders.map((encoder) => encodeImage(context, encoder, working).data);
  },
);

async function gramsOfSample(run: Run, encoders: Encoder[], sample: Item[]) {
  const tables = encoders.map((encoder) => sharedMatrix(sample.length, vectorLength(encoder)));
  const good: Item[] = [];
  await sharing(encoders, async (shared) => {
    for await (const { index, value } of run.mapImages('encoding', encodeByEach, sample, {
      encoders: shared,
    })) {
      for (const [at, vector] of value.entries()) rowOf(tables[at], good.length).set(vector);
      good.push(sample[index]);
    }
  });
  const grams: Matrix[][] = await Array.fromAsync(encoders.entries(), ([at, encoder]) =>
    gramsOf(
      run.job,
      sliceRows(tables[at], 0, good.length),
      // There is a matrix for each depth, so colour stands in for depth 1.
      layoutOf(encoder).map(({ descriptor, start, end }) => ({
        depth: Number(descriptor.kind === 'colour'),
        start,
        end,
      })),
    ),
  );
  return { sample: good, grams };
}

/**
 * Gives the sample's readable images and, for each choice, their Gram matrices under the base
 * descriptor and under colour. `examples` are in random order.
 */
export async function runPilot(
  whole: Run,
  settings: EncoderSettings,
  choices: Choice[],
  examples: Item[],
) {
  // The real training meets the same bad images, and reports them.
  const run = whole.repetition('pilot');
  const plans = choices.map((choice) => pilotSettings(settings, choice));
  const encoders = await learnEncoders(run, plans, examples);
  const room = (settings.memory * FLOATS_PER_MEGABYTE) / sum(encoders.map(vectorLength));
  const sample = balancedSample(examples, Math.min(IMAGES.validation, Math.floor(room)));
  return gramsOfSample(run, encoders, sample);
}
