// What training chooses for itself: the invariance, the weight of colour, and the size of patches.

import { train } from 'hyperfeatures';
import t from 'tap';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { Run } from '../../dist/images/run.js';
import { areSurelyLower, heldOutErrors } from '../../dist/learn/kernel-ridge.js';
import { resolveSettings } from '../../dist/model/presets.js';
import { Job } from '../../dist/runtime/job.js';
import { learnWithChoices } from '../../dist/tasks/classify/choices.js';
import { near } from '../support/checks.js';
import { draw, scene } from '../support/images.js';
import { dot, matrixOf, Random, randomMatrix, rowsOf, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

const QUICK = { task: 'classify', words: [16], colour: [4], sampleRows: 2000, iterations: 2 };

const SIDE = 40;

/** Sixteen images of each class. `shadeOf(label, random)` gives a function of x and y. */
const setOf = (labels, shadeOf) =>
  labels.flatMap((label, index) =>
    times(16, (seed) => {
      const random = new Random(100 * index + seed);
      const shade = shadeOf(label, random);
      const noisy = (x, y) => [shade(x, y)].flat().map((value) => value + 0.1 * random.next());
      return { label, image: draw(SIDE, SIDE, noisy) };
    }),
  );

const wave = (angle, frequency, phase) => (x, y) =>
  0.5 + 0.2 * Math.sin(frequency * (x * Math.cos(angle) + y * Math.sin(angle)) + phase);

const chosenFor = async (examples, options) => {
  const model = await train(examples, { ...QUICK, ...options });
  return { ...model.inspect().settings, notes: model.notes };
};

const atAnyAngle = setOf(['0.5', '0.7', '0.9'], (label, random) =>
  wave(7 * random.next(), Number(label), 7 * random.next()),
);

t.test('classes that lie at any angle have no up', async (t) => {
  const { invariance, notes } = await chosenFor(atAnyAngle);
  t.equal(invariance, 'rotation');
  t.match(notes, [/have no up/]);
});

t.test('classes that differ in direction keep it', async (t) => {
  const examples = setOf(['0', '1.57'], (label, random) =>
    wave(Number(label), 0.7, 7 * random.next()),
  );
  t.match(await chosenFor(examples), { invariance: 'none', notes: [/direction is kept/] });
});

t.test('classes that differ in position keep it', async (t) => {
  const examples = setOf(['top', 'bottom'], (label, random) => {
    const stripes = wave(0, 0.7, 7 * random.next());
    return (x, y) => (Math.abs(y - (label === 'top' ? 12 : 28)) < 4 ? stripes(x, y) : 0.5);
  });
  t.match(await chosenFor(examples), { invariance: 'none', coordinates: [0.3] });
});

t.test('an invariant model that does poorly must beat an upright one', async (t) => {
  const settings = { ...resolveSettings('default', 'classify', QUICK), colourWeight: 1 };
  const examples = atAnyAngle.map(({ image, label }) => ({ image, target: label }));
  async function keptOf(accuracies) {
    const run = new Run(Job.start({}), DEFAULT_LIMITS);
    const learn = async ({ invariance }) => ({
      learned: invariance,
      heldOut: { meanClassAccuracy: accuracies[invariance] },
    });
    return (await learnWithChoices(run, settings, examples, learn)).learned;
  }
  t.equal(await keptOf({ rotation: 0.6, none: 1 }), 'none');
  t.equal(await keptOf({ rotation: 0.6, none: 0.5 }), 'rotation');
});

t.test('colour counts for more only where it helps', async (t) => {
  /** Each class decides the tint or the direction of fine stripes, and chance decides the other. */
  async function weightFor(isTintTelling) {
    const examples = setOf(['0', '1'], (label, random) => {
      const [own, chance] = [Number(label), random.next()];
      const [tint, angle] = isTintTelling ? [own, chance] : [chance, own];
      const stripes = wave(0.3 * angle, 2.5, 7 * random.next());
      return (x, y) =>
        [0.3 * tint, 0.15, 0.3 * (1 - tint)].map((shift) => shift + stripes(x, y) / 2);
    });
    return (await chosenFor(examples, { invariance: 'none', cellSize: 4 })).colourWeight;
  }
  t.ok((await weightFor(true)) > 0.5);
  t.ok((await weightFor(false)) <= 0.5);
});

t.test('what the user gives is not varied', async (t) => {
  t.match(await chosenFor(atAnyAngle, { coordinates: 0.5, colourWeight: 2 }), {
    invariance: 'none',
    coordinates: [0.5],
    colourWeight: 2,
    notes: { length: 0 },
  });
});

t.test('small images get finer patches, unless the patches are given', async (t) => {
  const patchesFor = async (image, options) => {
    const { cellSize, stride } = await chosenFor([image], { task: 'encode', ...options });
    return [cellSize, stride];
  };
  const [small, usual] = [scene(1, 64, 64), scene(1, 160, 120)];
  t.same(await patchesFor(small), [2, 4]);
  t.same(await patchesFor(small, { preset: 'accurate' }), [2, 2]);
  t.same(await patchesFor(usual), [4, 8]);
  t.same(await patchesFor(small, { stride: 6 }), [4, 6]);
  t.same(await patchesFor(small, { cellSize: 3 }), [3, 8]);
  t.same(await patchesFor(small, { preset: 'paper' }), [4, 8]);
});

t.test("held-out errors are those of scikit-learn's ridge regression", needsPython, async (t) => {
  const rows = rowsOf(randomMatrix(new Random(1), 24, 10));
  const gram = matrixOf(rows.map((one) => rows.map((other) => dot(one, other))));
  const [targets, folds] = [
    times(24, (row) => [row % 2, 1 - (row % 2)]),
    times(24, (row) => row % 3),
  ];
  const found = await Job.start({}).run(heldOutErrors, {
    grams: [gram],
    gains: [1],
    targets,
    folds,
  });
  near(t, found, await oracle('learners', 'ridge_errors', { rows, targets, folds }), 1e-3);
});

t.test('a difference must be larger than its noise', async (t) => {
  const errors = times(40, (row) => row % 5);
  t.ok(
    areSurelyLower(
      errors,
      errors.map((error, row) => error + 0.1 + 0.1 * (row % 2)),
    ),
  );
  t.notOk(
    areSurelyLower(
      errors,
      errors.map((error, row) => error + 0.1 + (row % 2 ? 1 : -1)),
    ),
  );
  t.notOk(areSurelyLower(errors, errors));
});
