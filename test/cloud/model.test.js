// The task 'cloud', from annotated pictures to maps, parts, overlays and reports.

import { readFileSync } from 'node:fs';
import { loadModel, train } from 'hyperfeatures';
import sharp from 'sharp';
import t from 'tap';
import { loadBackend } from '../../dist/backend/load.js';
import { readDocument } from '../../dist/formats/document.js';
import { DEFAULT_LIMITS } from '../../dist/images/limits.js';
import { decodeImage, workingImage } from '../../dist/images/working.js';
import { MODEL_FORMAT } from '../../dist/model/schema.js';
import { contextFor } from '../../dist/runtime/context.js';
import { scorePatches } from '../../dist/tasks/cloud/apply.js';
import { near, refuses } from '../support/checks.js';
import { draw, scene } from '../support/images.js';
import { folderOf } from '../support/models.js';
import { Random, times } from '../support/numbers.js';
import { runCommand } from '../support/processes.js';
import { png } from '../support/writers.js';

const [WIDTH, HEIGHT, SIDE] = [96, 72, 48];

/** Rings in a box, on noise. The middle of the box is noise too, so only its context tells. */
function example(seed) {
  const random = new Random(seed);
  const [xmin, ymin] = [random.below(WIDTH - SIDE), random.below(HEIGHT - SIDE)];
  const shade = (x, y) => {
    const reach = Math.max(Math.abs(x - xmin - SIDE / 2), Math.abs(y - ymin - SIDE / 2));
    const isRing = reach > SIDE / 3 && reach < SIDE / 2;
    return isRing ? 128 + 100 * Math.sin(reach) : 100 + 50 * random.next();
  };
  const box = { label: 'frame', xmin, ymin, xmax: xmin + SIDE, ymax: ymin + SIDE };
  return { image: draw(WIDTH, HEIGHT, shade, Uint8Array), boxes: [box] };
}

const [training, test] = [times(9, example), times(4, (seed) => example(100 + seed))];

const SMALL = { task: 'cloud', patchSize: 12, stride: 6, layers: 3, models: 8, configurations: 2 };
const FIXED = { ...SMALL, architecture: 4, radius: 24 };

const precisionOf = async (model) => (await model.evaluate(test)).meanAveragePrecision;

const model = await train(training, SMALL);

t.test('validation finds the context that the root alone lacks', async (t) => {
  const alone = await precisionOf(await train(training, { ...SMALL, architecture: 1 }));
  const chosen = await precisionOf(model);
  t.ok(chosen > 0.9 && chosen > alone + 0.05, `${chosen} against ${alone}`);
  t.notMatch(model.inspect().classes[0].architecture, /1/);
});

for (const [name, options] of Object.entries({
  'the paper preset': { preset: 'paper' },
  SIFT: { descriptor: 'sift' },
  partitions: { partitions: [4, 7, 9] },
  'free parts': { freeParts: 2 },
})) {
  t.test(`it learns with ${name}`, async (t) => {
    const precision = await precisionOf(await train(training, { ...FIXED, ...options }));
    t.ok(precision > 0.75, `${precision}`);
  });
}

t.test('a seed gives the same file on any threads, and the backends agree on it', async (t) => {
  const at = folderOf(t);
  for (const threads of [1, 2])
    await (await train(training, { ...FIXED, threads })).save(at(`${threads}`));
  t.ok(readFileSync(at('1')).equals(readFileSync(at('2'))));
  const mapOn = async (backend) =>
    (await (await loadModel(at('1'), { backend })).predict(test[0].image)).maps.frame;
  near(t, await mapOn('typescript'), await mapOn('native'), 1e-3);
  const fallback = await train(training, { ...FIXED, backend: 'typescript' });
  t.ok((await precisionOf(fallback)) > 0.9, 'the fallback trains too');
});

t.test('the parts of a patch are its neighbours, one from each partition', async (t) => {
  const fixed = await train(training, { ...FIXED, architecture: 3, layers: 2 });
  const [{ image, boxes }] = test;
  const point = { x: boxes[0].xmin + SIDE / 2, y: boxes[0].ymin + SIDE / 2 };
  const prediction = await fixed.predict(image, { parts: point });
  const [{ label, probability, root, parts }] = prediction.clouds;
  t.equal(prediction.layers.length, 2);
  t.ok(label === 'frame' && probability > 0.5);
  t.ok(Math.hypot(root.x - point.x, root.y - point.y) < root.side / 2);
  const quadrants = parts.map(({ x, y }) => Number(x >= root.x) + 2 * Number(y >= root.y));
  t.strictSame(quadrants, [0, 1, 2, 3]);
  for (const { x, y, side } of parts) {
    t.ok(side > root.side && Math.max(Math.abs(x - root.x), Math.abs(y - root.y)) < 24);
  }
});

t.test('a large image, which is scored in bands, has the scores of the whole', async (t) => {
  const native = await train(training, { ...FIXED, size: 'native' });
  const at = folderOf(t);
  await native.save(at('model'));
  const image = scene(1, 700, 600);
  const { layers } = await native.predict(image);

  const { cloud } = readDocument(MODEL_FORMAT, readFileSync(at('model')), 'the model').tree;
  const context = contextFor(loadBackend());
  const whole = workingImage(context, await decodeImage(image, cloud.preparation, DEFAULT_LIMITS));
  const logits = scorePatches(context, cloud, whole).values.data;
  const wanted = logits.map((logit) => 1 / (1 + Math.exp(-logit)));
  near(
    t,
    layers.map(({ frame }) => frame),
    wanted,
    1e-3,
  );
});

t.test('scant and blank images', async (t) => {
  const flat = (side) => draw(side, side, () => 90, Uint8Array);
  const blank = { ...training[0], image: flat(WIDTH) };
  const isProbability = (value) => value >= 0 && value <= 1;
  for (const options of [{}, { ridge: 0, models: 128 }, { preset: 'paper' }]) {
    for (const only of [training[0], blank]) {
      const scant = await train([only], { ...SMALL, ...options });
      for (const image of [test[0].image, flat(12)]) {
        t.ok((await scant.predict(image, { parts: true })).maps.frame.data.every(isProbability));
      }
    }
  }
});

t.test('refusals', async (t) => {
  await t.rejects(model.encode(test[0].image), /cloud/);
  await refuses(t, train(training, { ...SMALL, classes: ['cow'] }), 'INVALID_LABELS');
  await refuses(t, train(training, { ...SMALL, models: 4000 }), 'INVALID_OPTION', /mixture/);
});

t.test('the command trains, draws and reports', async (t) => {
  const files = { 'list.csv': 'path,label,xmin,ymin,xmax,ymax\n' };
  for (const [index, { image, boxes }] of training.entries()) {
    files[`${index}.png`] = await png(image);
    files['list.csv'] += `${index}.png,${Object.values(boxes[0])}\n`;
  }
  const at = folderOf(t, files);
  const run = async (line) => {
    const { status, stdout, stderr } = await runCommand(line, { cwd: at() });
    t.equal(status, 0, line, { stderr });
    return stdout;
  };
  await run('train list.csv -o m --task cloud --patch-size 12 --models 8 --architecture 3');
  const { clouds } = JSON.parse(await run('predict 0.png -m m --overlays out --parts'));
  t.equal(clouds[0].label, 'frame');
  t.match(await sharp(at('out', '0.overlay.png')).metadata(), { width: WIDTH, height: HEIGHT });
  await run('evaluate list.csv -m m --report report.html');
  t.match(readFileSync(at('report.html'), 'utf8'), /precision.*<svg/is);
});
