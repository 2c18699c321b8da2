// Small flaws, from their annotations to a verdict.

import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { box, stripedScenes } from '../support/annotations.js';
import { near } from '../support/checks.js';
import { plate, plates } from '../support/flaws.js';

const QUICK = { task: 'regions', words: [16], layers: 3, iterations: 3, sampleRows: 5000, cost: 1 };
const LARGE = { width: 480, height: 360 };

const overlaps = (a, b) => a.xmin < b.xmax && b.xmin < a.xmax && a.ymin < b.ymax && b.ymin < a.ymax;

async function trainWatching(examples, options) {
  const stages = new Set();
  const onProgress = ({ stage }) => stages.add(stage);
  const model = await train(examples, { ...QUICK, ...options, onProgress });
  return { model, stages: [...stages] };
}

const training = plates(12, 0, LARGE);
const test = [...plates(4, 100, LARGE), plate(200, { ...LARGE, count: 0 })];
const model = await train(training, QUICK);

t.test('sizes follow the annotations', async (t) => {
  const small = { size: 'native', region: 48, regionStride: 12, labelBy: 'overlap' };
  t.has(model.inspect().settings, small, 'small targets keep their pixels');
  t.strictSame(model.warnings, []);

  const objects = stripedScenes(8).map(({ picture, boxes }) => ({ image: picture, boxes }));
  const usual = { size: '320x240', region: 96, regionStride: 24, labelBy: 'centre' };
  t.has((await train(objects, QUICK)).inspect().settings, usual, "large ones get the paper's");

  const middling = plates(4, 0, { width: 1280, height: 960, side: 50 });
  t.equal((await train(middling, QUICK)).inspect().settings.size, '640x480');
});

t.test('targets are never lost in silence', async (t) => {
  const shrunk = await train(training, { ...QUICK, size: '160x120' });
  t.match(shrunk.warnings, [/160x120.*under 4 pixels/]);
  const sparse = await train(training, { ...QUICK, labelBy: 'centre', regionStride: 20 });
  t.match(sparse.warnings, [/No region took the label of \d+ of the annotations, such as spot at/]);
});

t.test('each flaw is detected once, and nothing else', async (t) => {
  const loaded = await loadModel(model.toBuffer());
  for (const { image, boxes } of test) {
    const { detections } = await loaded.predict(image);
    t.equal(detections.length, boxes.length);
    t.ok(boxes.every((flaw) => detections.some(({ box }) => overlaps(box, flaw))));
    t.ok(detections.every(({ score }) => score >= model.inspect().threshold));
  }
  const [best] = (await model.predict(test[0].image)).detections;
  const { detections } = await model.predict(test[0].image, { threshold: best.score });
  t.strictSame(detections, [best], 'a call may set its own threshold');
});

t.test('evaluation counts objects and false alarms', async (t) => {
  t.has(await model.evaluate(test), { objects: 8, objectRecall: 1, falseAlarmsPerImage: 0 });
  // Three flaws lose their boxes, and a clean plate gains one.
  const misled = [
    { ...test[0], boxes: [] },
    { ...test[1], boxes: test[1].boxes.slice(1) },
    test[2],
    { ...test[4], boxes: [box('spot', 100, 100, 112, 112)] },
  ];
  t.has(await model.evaluate(misled), {
    objects: 4,
    objectRecall: 0.75,
    falseAlarmsPerImage: 0.75,
  });
});

t.test('the threshold follows the rate of false alarms', async (t) => {
  // Unlabelled flaws are false alarms that no model can avoid.
  const careless = training.map((one, index) => ({ ...one, boxes: one.boxes.slice(index % 2) }));
  const alarmsAt = async (falseAlarmsPerImage) =>
    (await (await train(careless, { ...QUICK, falseAlarmsPerImage })).evaluate(careless))
      .falseAlarmsPerImage;
  t.ok((await alarmsAt(0)) <= 1 / 12);
  near(t, await alarmsAt(5), 0.5, 0.1);
});

t.test('negatives are mined when they do not all fit', async (t) => {
  const wide = { words: [16], spatialPyramid: '1x1+2x2', memory: 1 };
  const mined = await trainWatching(training, wide);
  t.strictSame(
    mined.stages.filter((stage) => stage.startsWith('mining')),
    ['mining negatives, round 1', 'mining negatives, round 2'],
  );
  const clean = plates(4, 300, { ...LARGE, count: 0 });
  t.has(await mined.model.evaluate([...test, ...clean]), {
    objectRecall: 1,
    falseAlarmsPerImage: 0,
  });
  const threaded = await train(training, { ...QUICK, ...wide, threads: 1 });
  t.equal(threaded.hash, mined.model.hash, 'on any number of threads');
});

t.test('a mask of the flaws does as well as their boxes', async (t) => {
  const masked = (examples) =>
    examples.map(({ image }) => ({
      image,
      mask: { ...image, data: image.data.map((value) => (value < 100 ? 255 : 0)) },
    }));
  const palette = [{ label: 'spot', colour: 0xffffff }];
  const figures = await (await train(masked(training), { ...QUICK, palette })).evaluate(
    masked(test),
  );
  t.has(figures, { objects: 8, objectRecall: 1, falseAlarmsPerImage: 0 });
});
