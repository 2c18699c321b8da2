// What the task segment learns from, and what it refuses.

import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { strokesOver } from '../../bench/data/strokes.ts';
import { writeDocument } from '../../dist/formats/document.js';
import { MODEL_FORMAT } from '../../dist/model/schema.js';
import { cells, iouOf, segmenter } from '../support/cells.js';
import { refuses } from '../support/checks.js';
import { draw, repaint } from '../support/images.js';
import { definitionOf } from '../support/internals.js';
import { folderOf } from '../support/models.js';
import { Random, times } from '../support/numbers.js';
import { png } from '../support/writers.js';

const iouOn = async (model, { image, mask }, label) =>
  iouOf((await model.predict(image)).labelMap, mask.data, label);

t.test('strokes on one image are enough, and an image without any is not background', async (t) => {
  const { image, mask } = cells(0, 192);
  const data = strokesOver(mask.data, 192, { share: 0.05, isCareful: true, seed: 0 });
  const unmarked = times(3, (seed) => ({ image: cells(seed + 1).image }));
  const model = await segmenter([{ image, mask: { ...mask, data } }, ...unmarked]);
  t.strictSame(model.classes, ['membrane', 'nucleus']);
  for (const label of [1, 2]) t.ok((await iouOn(model, cells(9), label)) > 0.5, `class ${label}`);
});

t.test(
  'one stroke of background makes the rest void in every image with only strokes',
  async (t) => {
    const shapes = (...labels) =>
      labels.map((label, at) => ({
        label,
        shape_type: 'line',
        points: [
          [2, 5 + 9 * at],
          [20, 5 + 9 * at],
        ],
      }));
    const at = folderOf(t, {
      ...Object.fromEntries(times(3, (seed) => [`${seed}.png`, png(cells(seed, 32).image)])),
      '0.json': JSON.stringify({ shapes: shapes('cell', 'background') }),
      '1.json': JSON.stringify({ shapes: shapes('cell') }),
    });
    const model = await segmenter(at(), { steps: 1, palette: undefined });
    const { images, classes, warnings } = await model.evaluate(at());
    t.equal(images, 2);
    t.match(warnings, [/Left out 1 image/]);
    t.equal(
      classes[0].count,
      2 * classes[1].count,
      'two strokes of the class, and one of background',
    );
  },
);

t.test('a class that cannot be learned is named', async (t) => {
  const { image } = cells(0, 64);
  const mask = draw(64, 64, (x, y) => (x + y === 0 ? 2 : Number(x > 40)), Uint8Array);
  const examples = [{ image, mask }, { image: cells(1, 64).image }];
  t.match((await segmenter(examples, { steps: 2, size: '16x16' })).warnings, [
    /cannot learn nucleus/,
  ]);

  const boxes = times(300, (at) => {
    const [xmin, ymin] = [at % 20, Math.floor(at / 20)];
    return { label: `class ${at}`, xmin, ymin, xmax: xmin + 1, ymax: ymin + 1 };
  });
  await refuses(t, segmenter([{ image, boxes }]), 'INVALID_LABELS', /254 classes/);
});

t.test('a class may show in any one of many channels', async (t) => {
  const withChannels = (seed) => {
    const { image, mask } = cells(seed);
    const random = new Random(seed);
    const shade = ([grey]) => times(5, (at) => (at === 3 ? 900 + grey : 4000 * random.next()));
    return { image: repaint(image, shade, Uint16Array), mask };
  };
  const model = await segmenter(times(2, withChannels));
  t.ok((await iouOn(model, withChannels(9), 1)) > 0.6);
});

t.test('the context tells apart what looks the same from nearby', async (t) => {
  // A square's class is told only by the direction of stripes that are 100 pixels from it.
  const example = (seed) => {
    const random = new Random(seed);
    const label = 1 + (seed % 2);
    const isInSquare = (x, y) => x > 16 && x < 48 && y > 16 && y < 48;
    const shade = (x, y) =>
      10 * random.next() +
      (x > 150 ? 120 + 60 * Math.sin(label === 1 ? x : y) : isInSquare(x, y) ? 200 : 120);
    return {
      image: draw(208, 64, shade, Uint8Array),
      mask: draw(208, 64, (x, y) => (isInSquare(x, y) ? label : 0), Uint8Array),
    };
  };
  const [withIt, without] = await Array.fromAsync([true, false], async (context) => {
    const model = await segmenter(times(12, example), { context });
    return (await model.evaluate(times(8, (seed) => example(100 + seed)))).meanIou;
  });
  t.ok(withIt > 0.8 && without < 0.5, `${withIt} against ${without}`);
});

t.test('large objects are learned on smaller images, and outlined at full size', async (t) => {
  const disc = (left, inside, outside) =>
    draw(1200, 900, (x, y) => (Math.hypot(x - left, y - 450) < 380 ? inside : outside), Uint8Array);
  const example = (left) => ({ image: disc(left, 200, 60), mask: disc(left, 1, 0) });
  const model = await segmenter([example(500)], { steps: 40 });
  t.strictSame(definitionOf(model).preparation.bounds, [512, 512]);
  t.ok((await iouOn(model, example(700), 1)) > 0.98);
});

t.test('a seed gives the same model on any number of threads', async (t) => {
  const [one, three, other] = await Array.fromAsync(
    [{ threads: 1 }, { threads: 3 }, { seed: 1 }],
    (options) => segmenter([cells(0, 40), cells(1, 72, 20)], { steps: 3, ...options }),
  );
  t.equal(one.hash, three.hash);
  t.not(definitionOf(one).detail[0].bias[0], definitionOf(other).detail[0].bias[0]);

  const definition = definitionOf(one);
  for (const change of [{ detail: definition.detail.slice(1) }, { classes: ['one'] }]) {
    const file = writeDocument(
      { ...MODEL_FORMAT, schema: { parse: (tree) => tree } },
      { ...definition, ...change },
    );
    await refuses(t, loadModel(file), 'MODEL_CORRUPT');
  }
  for (const size of [8, 17]) {
    const { labelMap } = await one.predict(draw(size, 90, () => 0, Uint8Array));
    t.equal(labelMap.length, size * 90, `a blank image that is ${size} pixels wide`);
  }
  await refuses(t, one.predict(draw(1, 90, () => 0, Uint8Array)), 'IMAGE_TOO_SMALL');
});

t.test('folds hold out whole images', async (t) => {
  const { crossValidation } = await segmenter(
    times(4, (seed) => cells(seed, 64)),
    { folds: 2, steps: 60 },
  );
  t.match(crossValidation, { images: 4, unit: 'pixels' });
  t.ok(crossValidation.meanIou > 0.1 && crossValidation.meanIou < 1);
});

t.test('annotations that teach nothing are refused', async (t) => {
  const { image } = cells(0, 32);
  const masked = (shade) => segmenter([{ image, mask: draw(32, 32, shade, Uint8Array) }]);
  await refuses(t, segmenter([{ image }]), 'INVALID_LABELS', /No image has a box or a mask/);
  await refuses(
    t,
    masked(() => 0),
    'INVALID_LABELS',
    /no pixel of any class/,
  );
  await refuses(
    t,
    masked((x) => (x < 3 ? 1 : 255)),
    'INVALID_LABELS',
    /Mark some background/,
  );
});
