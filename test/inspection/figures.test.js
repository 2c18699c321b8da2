// The figures of objects, pixels and whole images, against pycocotools and scikit-learn.

import { readFileSync } from 'node:fs';
import { decode } from 'fast-png';
import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { runResumably } from '../../dist/batch/resumable.js';
import { readGroundTruth } from '../../dist/datasets/annotations/ground-truth.js';
import { Job } from '../../dist/runtime/job.js';
import { boxApOf, rankBoxes } from '../../dist/scoring/box-ap.js';
import { referenceOf, voidTester } from '../../dist/scoring/comparison.js';
import { box, labelAt, stripedScenes } from '../support/annotations.js';
import { near } from '../support/checks.js';
import { draw } from '../support/images.js';
import { folderOf } from '../support/models.js';
import { Random, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { runCommand } from '../support/processes.js';
import { png } from '../support/writers.js';

const bytes = readFileSync(new URL('../golden/regions.safetensors', import.meta.url));
const model = await loadModel(bytes, { threads: 1 });
const { classes } = model;

const bboxOf = ({ xmin, ymin, xmax, ymax }) => [xmin, ymin, xmax - xmin, ymax - ymin];

/** Images and classes count from 1. A void box is a crowd of every class. */
const cocoOf = (images) => ({
  images: images.map((_, index) => ({ id: index + 1 })),
  categories: classes.map((_, index) => ({ id: index + 1 })),
  annotations: images.flatMap(({ boxes }, image) =>
    boxes.flatMap((one) =>
      (one.label === 'void' ? classes : [one.label]).map((label) => ({
        image_id: image + 1,
        category_id: classes.indexOf(label) + 1,
        bbox: bboxOf(one),
        iscrowd: Number(one.label === 'void'),
      })),
    ),
  ),
});

/** Boxes on a coarse lattice, so that IoUs and scores tie. Some overhang, and one image has too many. */
async function randomSet(seed) {
  const random = new Random(seed);
  const size = { width: 6, height: 6 };
  function anyBox(labels) {
    const [x, y, width, height] = [6, 6, 4, 4].map((limit) => random.below(limit));
    return box(labels[random.below(labels.length)], x, y, x + width + 1, y + height + 1);
  }
  const images = times(4, (index) => ({
    boxes: times(2 + random.below(12), () => anyBox([...classes, ...classes, 'void'])),
    detections: times(index ? random.below(20) : 260, () => anyBox(classes))
      .map((box) => ({ label: box.label, score: random.below(30), box }))
      .sort((a, b) => b.score - a.score),
  }));
  const [ranked, objects] = [[], []];
  for (const image of images) {
    const reference = referenceOf(image, await readGroundTruth(image, size), classes, size);
    ranked.push(...rankBoxes(image.detections, reference.objects, voidTester(reference)));
    objects.push(...reference.objects);
  }
  const results = images.flatMap(({ detections }, image) =>
    detections.map(({ label, score, box }) => ({
      image_id: image + 1,
      category_id: classes.indexOf(label) + 1,
      bbox: bboxOf(box),
      score,
    })),
  );
  const aps = classes.map((name) => {
    const own = (items) => items.filter(({ label }) => label === name);
    return boxApOf(own(ranked), own(objects).length);
  });
  return { aps, given: { truth: cocoOf(images), results } };
}

// The annotations are spoilt, so that no figure is perfect.
const scenes = stripedScenes(8);
scenes[0].boxes = [];
scenes[1].boxes[0].ymax -= 60;
scenes[3].boxes = [box(classes[0], 10, 10, 60, 60)];
scenes[4].boxes[0].label = 'void';
const lines = scenes.flatMap(({ name, boxes }) =>
  boxes.length > 0 ? boxes.map((one) => [name, ...Object.values(one)]) : [[name, ',,,,']],
);
const at = folderOf(t, {
  model: bytes,
  'list.csv': ['path,label,xmin,ymin,xmax,ymax', ...lines].join('\n'),
  ...Object.fromEntries(scenes.map(({ name, picture }) => [name, png(picture)])),
});
const readJson = (name) => JSON.parse(readFileSync(at(name), 'utf8'));

t.test("evaluate's figures are those of predict's files", needsPython, async (t) => {
  const line = 'predict list.csv -m model -o found.json --masks masks --threads 1';
  t.equal((await runCommand(line, { cwd: at() })).status, 0);
  const evaluation = await model.evaluate(at('list.csv'));
  const sets = await Promise.all(times(12, randomSet));
  const numberOf = (label) => (label === 'void' ? 255 : classes.indexOf(label) + 1);
  const { aps, iou, dice } = oracle('locations', 'figures', {
    sets: [{ truth: cocoOf(scenes), results: at('found.json') }, ...sets.map(({ given }) => given)],
    labels: scenes.map(({ boxes, width, height }) =>
      times(width * height, (at) => numberOf(labelAt(boxes, at % width, Math.floor(at / width)))),
    ),
    masks: scenes.map((_, index) => decode(readFileSync(at(`masks/${index}.mask.png`))).data),
    classes: classes.length,
  });
  const withMean = (values) => [...values, (values[0] + values[1]) / 2];
  for (const [table, name, mean, wanted] of [
    ['objectsByClass', 'boxAp50', 'boxAp50', aps[0]],
    ['pixelsByClass', 'iou', 'meanIou', iou],
    ['pixelsByClass', 'dice', 'meanDice', dice],
  ]) {
    const found = [...classes.map((label) => evaluation[table][label][name]), evaluation[mean]];
    near(t, found, withMean(wanted), 1e-9, name);
    t.ok(evaluation[mean] > 0.2 && evaluation[mean] < 0.95);
  }
  near(
    t,
    sets.map((set) => set.aps),
    aps.slice(1),
    1e-9,
    'and so for random boxes',
  );

  const results = readJson('found.json');
  t.match(results[0], { image_id: 1, file_name: '0.png', category_name: 'upright', area: Number });
  t.strictSame([...new Set(results.map(({ image_id }) => image_id - 1))], [0, 1, 2, 4, 5, 6]);
  t.match(evaluation, { unit: 'regions', goodImages: 3, defectiveImages: 5 });
  near(t, [evaluation.escapeRate, evaluation.falseRejectRate], [1 / 5, 2 / 3], 1e-9);
  const strict = await model.evaluate(at('list.csv'), { threshold: 1e6 });
  t.match(strict, { boxAp50: 0, escapeRate: 1, falseRejectRate: 0, meanIou: evaluation.meanIou });
});

t.test("a mask's void excuses a box by its pixels, and not by its bounds", async (t) => {
  const size = { width: 40, height: 40 };
  const sample = { mask: png(draw(40, 40, (x, y) => (x < 10 || y < 10 ? 1 : 0), Uint8Array)) };
  const masks = { palette: [{ label: 'void', index: 1 }] };
  const truth = await readGroundTruth(sample, size, masks, { maxPixels: 1e4, maxFileBytes: 1e5 });
  const isVoid = voidTester(referenceOf(sample, truth, classes, size));
  t.strictSame([box('', 0, 20, 16, 30), box('', 6, 20, 30, 30)].map(isVoid), [true, false]);
});

t.test("COCO results keep the inputs' ids, and a task's outlines", async (t) => {
  const segmentation = { size: [144, 192], counts: '0a\\1' };
  const outlining = await loadModel(bytes, { threads: 1 });
  outlining.predictAll = async function* (...given) {
    for await (const result of model.predictAll(...given)) {
      for (const detection of result.prediction?.detections ?? [])
        detection.segmentation = segmentation;
      yield result;
    }
  };
  const coco = { imageId: 'seven', categoryIds: { upright: 0, other: 1 } };
  await runResumably({
    model: outlining,
    job: Job.start({ threads: 1 }),
    watcher: new Proxy({}, { get: () => () => {} }),
    request: { content: 'detections', documents: true, coco: true },
    inputs: ['list'],
    examples: [{ image: at('2.png'), coco }, { image: at('gone.png') }, { image: at('0.png') }],
    output: at('ids.json'),
  });
  const results = readJson('ids.json');
  t.strictSame(
    results.map((one) => [one.image_id, one.category_id, one.category_name, one.file_name]).sort(),
    [
      [3, classes.indexOf('upright') + 1, 'upright', at('0.png')],
      ['seven', -1 - classes.indexOf('level'), 'level', undefined],
      ['seven', 0, undefined, undefined],
    ],
  );
  t.strictSame(results[0].segmentation, segmentation);
});

t.test('overlays outline the ground truth', async (t) => {
  const image = at('2.png');
  const outline = [[10, 10, 90, 10, 10, 90]];
  const here = folderOf(t, {
    model: bytes,
    'in/2.png': readFileSync(image),
    'coco.json': JSON.stringify({
      images: [{ id: 1, file_name: '2.png' }],
      categories: [{ id: 1, name: 'level' }],
      annotations: [{ image_id: 1, category_id: 1, bbox: [10, 10, 80, 80], segmentation: outline }],
    }),
  });
  const prediction = await model.predict(image);
  const overlayOf = (example) => model.overlay({ image, ...example }, prediction);
  const outlined = await overlayOf({ boxes: [{ ...box('level', 10, 10, 90, 90), outline }] });
  const line = 'predict in --annotations coco.json -m model --overlays drawn -o x.jsonl';
  await runCommand(line, { cwd: here() });
  t.ok(readFileSync(here('drawn/in/2.overlay.png')).equals(outlined), 'through a checkpoint');

  const mask = png(draw(192, 144, (x) => (x < 50 ? 255 : 0), Uint8Array));
  const plain = await overlayOf({});
  t.ok(!plain.equals(outlined) && !plain.equals(await overlayOf({ mask })));
});
