// Classifiers of whole images, and their cross-validation.

import { train } from 'hyperfeatures';
import t from 'tap';
import { stratifiedGroupKFold } from '../../dist/learn/folds.js';
import { near, refuses } from '../support/checks.js';
import { draw, repaint, scene } from '../support/images.js';
import { folderOf, SMALL, smallModel } from '../support/models.js';
import { Random, sum, times } from '../support/numbers.js';
import { flagsOf, runCommand } from '../support/processes.js';
import { png } from '../support/writers.js';

/** Examples that are one small feature map each, about a centre that depends on the label. */
function blobs(counts, { seed = 1, gap = 1, channels = 4 } = {}) {
  const random = new Random(seed);
  return Object.entries(counts).flatMap(([label, count], own) =>
    times(count, () => {
      const centre = times(channels, (channel) => (channel === own ? gap : 0) + random.normal());
      const map = draw(2, 2, () => centre.map((value) => value + 0.1 * random.normal()));
      return { label, image: { maps: [map] } };
    }),
  );
}

const BLOBS = { task: 'classify', descriptor: 'own', words: [1], pca: 0, coordinates: 0 };
const LINEAR = { ...BLOBS, outputs: 'vlad' };

t.test('a rare class counts as much as a common one, unless balance is off', async (t) => {
  const training = blobs({ common: 300, rare: 15 }, { gap: 1.5 });
  const test = blobs({ common: 150, rare: 150 }, { gap: 1.5, seed: 2 });
  const figuresOf = async (balance) =>
    (await train(training, { ...LINEAR, balance })).evaluate(test);
  const [balanced, plain] = [await figuresOf(true), await figuresOf(false)];
  t.ok(balanced.meanClassAccuracy > 0.75, `${balanced.meanClassAccuracy}`);
  t.ok(plain.meanClassAccuracy < balanced.meanClassAccuracy - 0.1, `${plain.meanClassAccuracy}`);
});

t.test('too few classes, or examples', async (t) => {
  await refuses(t, train(blobs({ only: 5 }), LINEAR), 'INVALID_LABELS', /two classes.*only/);
  const broken = [...blobs({ good: 5 }), { label: 'bad', image: { maps: [] } }];
  await refuses(t, train(broken, LINEAR), 'INVALID_LABELS', /usable image/);

  for (const counts of [
    { a: 12, b: 12, lone: 1 },
    { a: 1, lone: 1 },
  ]) {
    const examples = blobs(counts, { gap: 30, channels: 12 });
    const model = await train(examples, { ...LINEAR, squareRoots: false });
    t.match(model.warnings.at(-1), /lone has one example/);
    const { label, probabilities } = await model.predict(examples.at(-1).image);
    t.equal(label, 'lone', JSON.stringify(counts));
    near(t, sum(Object.values(probabilities)), 1, 1e-6);
  }
});

t.test('folds', async (t) => {
  // Labels are arbitrary, and each scene has four near copies: only a leak can beat chance.
  const copies = times(64, (index) => ({
    image: repaint(scene(index >> 2, 48, 48), (rgb) => rgb.map((value) => value + (index % 4))),
    label: (index >> 2) % 2 ? 'odd' : 'even',
    group: `${index >> 2}`,
  }));
  const settings = { task: 'classify', words: [24], temperature: 1, cost: 100, folds: 4 };
  const ungrouped = copies.map(({ group, ...example }) => example);

  t.test('hold out whole groups', async (t) => {
    const leaky = (await smallModel(settings, ungrouped)).crossValidation;
    const honest = (await smallModel(settings, copies)).crossValidation;
    t.strictSame([leaky.images, honest.images], [64, 64]);
    t.ok(leaky.accuracy > 0.9, `${leaky.accuracy}`);
    t.ok(honest.accuracy < 0.75, `${honest.accuracy}`);
  });

  t.test('spread each label evenly', async (t) => {
    const folds = stratifiedGroupKFold(ungrouped, 4);
    const count = (fold) => copies.filter(({ label }, at) => label === 'odd' && folds[at] === fold);
    t.strictSame(
      times(4, (fold) => count(fold).length),
      [8, 8, 8, 8],
    );
  });

  t.test('give each group a fold of its own, whatever label it starts with', async (t) => {
    const mixed = [...'abab'].map((label, group) => ({ label, group: `${group}` }));
    t.strictSame(stratifiedGroupKFold(mixed, 4).sort(), [0, 1, 2, 3]);
  });

  t.test('split a group that holds a whole class, and say so', async (t) => {
    const byClass = copies.map((example) => ({ ...example, group: example.label }));
    const plain = { ...settings, folds: undefined };
    const model = await smallModel(plain, byClass);
    t.match(model.warnings, [/Too few groups hold the class/]);
    const scoresOf = async (one) => (await one.predict(copies[0].image)).scores;
    t.strictSame(await scoresOf(model), await scoresOf(await smallModel(plain, ungrouped)));
    await refuses(t, smallModel({ ...settings, folds: 2 }, byClass), 'INVALID_OPTION', /one class/);
  });

  t.test('leave the model as it is', async (t) => {
    const plain = await smallModel({ ...settings, folds: undefined }, copies);
    t.equal(plain.crossValidation, undefined);
    t.equal((await smallModel(settings, copies)).hash, plain.hash);
  });

  t.test('are refused where they cannot be', async (t) => {
    await refuses(t, smallModel(settings, copies.slice(0, 8)), 'INVALID_OPTION', /at most 2/);
    await refuses(t, smallModel({ folds: 2 }), 'INVALID_OPTION', /task/);
  });

  t.test('from the command, with a group column', async (t) => {
    const rows = copies.map(({ label, group }, index) => `${index}.png,${label},${group}`);
    const at = folderOf(t, {
      ...Object.fromEntries(copies.map(({ image }, index) => [`${index}.png`, png(image)])),
      'list.csv': ['path,label,group', ...rows].join('\n'),
    });
    const line = `train list.csv -o model --json ${flagsOf({ ...SMALL, ...settings })}`;
    const { status, stdout } = await runCommand(line, { cwd: at() });
    t.equal(status, 0);
    const { crossValidation } = await smallModel(settings, copies);
    const withPaths = JSON.stringify(crossValidation).replace(/image (\d+)/g, '$1.png');
    t.strictSame(JSON.parse(stdout), JSON.parse(withPaths));
  });
});
