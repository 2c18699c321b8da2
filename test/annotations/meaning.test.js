// Masks give the classes and the objects that their maker meant.

import { loadModel } from 'hyperfeatures';
import sharp from 'sharp';
import t from 'tap';
import { box, labelAt, REGIONS, stripedScenes } from '../support/annotations.js';
import { refuses } from '../support/checks.js';
import { draw, repaint, sharpOf } from '../support/images.js';
import { folderOf, SMALL, smallModel } from '../support/models.js';
import { flagsOf, runCommand } from '../support/processes.js';
import { png } from '../support/writers.js';

const scenes = stripedScenes(8);
const QUICK = { ...REGIONS, words: [8], cost: 1 };

/** `values` holds each label's samples. */
function paint({ width, height, boxes }, values, Samples = Uint8Array) {
  const black = [Object.values(values)[0]].flat().map(() => 0);
  return draw(width, height, (x, y) => values[labelAt(boxes, x, y)] ?? black, Samples);
}

const masked = (maskOf) =>
  Promise.all(
    scenes.map(async (scene, index) => ({
      image: scene.picture,
      mask: await maskOf(scene, index),
    })),
  );

const blurred = (picture) => sharpOf(picture).blur(1.5).png().toBuffer();
const jpeg = (picture) => sharpOf(picture).jpeg({ quality: 70 }).toBuffer();
/** Its edges are off the grid of JPEG's blocks. */
const inset = (boxes) => boxes.map((one) => ({ ...one, xmin: one.xmin + 3, ymax: one.ymax - 3 }));
const white = (scene) => paint({ ...scene, boxes: inset(scene.boxes) }, { upright: 255 });

const plain = await masked(white);
const model = await smallModel(QUICK, plain);
const wanted = await model.evaluate(plain);

for (const [name, maskOf] of Object.entries({
  '0 and 255': white,
  '0 and 1': (scene) => paint(scene, { upright: 1 }),
  'floats of 0 and 1': (scene) => paint(scene, { upright: 1 }, Float32Array),
  'soft edges': (scene) => blurred(white(scene)),
  'soft red edges': (scene) => blurred(paint(scene, { upright: [200, 0, 0] })),
  JPEG: (scene) => jpeg(white(scene)),
  'a JPEG saved again as PNG': async (scene) =>
    sharp(await jpeg(white(scene)))
      .png()
      .toBuffer(),
  'a mixture': (scene, index) =>
    [jpeg, png, blurred, png][index >> 1](paint(scene, { upright: index < 6 ? 255 : 1 })),
})) {
  t.test(`masks of one class, as ${name}`, async (t) => {
    const examples = await masked(maskOf);
    t.strictSame((await smallModel(QUICK, examples)).classes, ['object']);
    const { objects, confusion } = await model.evaluate(examples);
    t.strictSame({ objects, confusion }, { objects: 4, confusion: wanted.confusion });
  });
}

t.test('a palette names the one class', async (t) => {
  const palette = [{ label: 'crack', index: 255 }];
  for (const save of [blurred, jpeg]) {
    const examples = await masked((scene) => save(white(scene)));
    const named = await smallModel({ ...QUICK, palette }, examples);
    t.strictSame(named.classes, ['crack']);
    t.strictSame((await named.evaluate(examples)).confusion.counts, wanted.confusion.counts);
  }
});

t.test('a model whose class is named after a value still knows it', async (t) => {
  const numbered = await smallModel({ ...QUICK, classes: ['255'] }, plain);
  t.strictSame(numbered.classes, ['255']);
  for (const examples of [plain, await masked((scene) => blurred(white(scene)))]) {
    t.has(await numbered.evaluate(examples), { objects: 4, accuracy: wanted.accuracy });
  }
});

t.test('masks of several classes keep them', async (t) => {
  for (const [values, save, classes] of [
    [{ upright: 1, level: 2 }, png, ['1', '2']],
    [{ upright: 1, level: 255 }, png, ['1', '255']],
    [{ upright: 128, level: 255 }, png, ['128', '255']],
    [{ upright: 128, level: 255 }, blurred, ['128', '255']],
    [{ upright: [255, 0, 0], level: [0, 255, 0] }, blurred, ['#00ff00', '#ff0000']],
  ]) {
    const examples = await masked((scene) => save(paint(scene, values)));
    const several = await smallModel(QUICK, examples);
    t.strictSame(several.classes, classes);
    t.equal(
      several.warnings.some((warning) => /soft edges/.test(warning)),
      save === blurred,
    );
    t.has(await several.evaluate(examples), { objects: 8, unknownLabels: {} });
    t.equal((await several.evaluate([examples[0]])).objects, 1, 'also in a mask that has one');
  }
});

t.test('JPEG masks of several tones are refused with their cause', async (t) => {
  const both = scenes.filter(({ boxes }) => boxes.length !== 1);
  const examples = await Promise.all(
    both.map(async (scene) => ({
      image: scene.picture,
      mask: scene.boxes[0] && (await jpeg(paint(scene, { upright: 128, level: 255 }))),
    })),
  );
  await refuses(t, smallModel(QUICK, examples), 'INVALID_ANNOTATION', /several tones.*PNG/);
});

t.test('photographs are not taken for masks', async (t) => {
  const swapped = plain.map(({ image, mask }) => ({ image: mask, mask: image }));
  await refuses(t, smallModel(QUICK, swapped), 'INVALID_ANNOTATION', /right way round/);
});

t.test('instances', async (t) => {
  // Each upright box is cut into two to four objects that touch.
  const numberedBy = (value, Samples) =>
    masked((scene, index) =>
      repaint(
        paint(scene, { upright: 255 }),
        ([on], x) => (on ? value(1 + Math.floor(((x % 96) * (2 + (index % 3))) / 96)) : 0),
        Samples,
      ),
    );
  const numbered = await numberedBy(Number);
  const OBJECTS = 2 + 4 + 3 + 2;
  t.match((await smallModel(QUICK, numbered)).warnings, [/seem to number.*`instances`/]);
  await refuses(t, model.evaluate(numbered), 'INVALID_LABELS', /`instances`/);

  const declared = await smallModel({ ...QUICK, instances: true }, numbered);
  t.strictSame([declared.classes, declared.warnings], [['object'], []]);
  const loaded = await loadModel(declared.toBuffer());
  t.equal((await loaded.evaluate(numbered)).objects, OBJECTS, 'the model keeps the option');
  const wide = await numberedBy((number) => 70_000 + number, Float32Array);
  t.equal((await loaded.evaluate(wide)).objects, OBJECTS, 'numbers beyond 16 bits');

  const palette = [
    { label: 'cell', index: 1 },
    { label: 'void', index: 4 },
  ];
  const named = await smallModel({ ...QUICK, instances: true, palette }, numbered);
  t.has((await named.evaluate(numbered)).objectsByClass, { cell: { objects: OBJECTS - 1 } });

  const at = folderOf(
    t,
    Object.fromEntries(
      numbered.flatMap(({ image, mask }, index) => [
        [`${index}.png`, png(image)],
        [`${index}_label.png`, png(mask)],
      ]),
    ),
  );
  const line = `train . --annotations . --instances -o model ${flagsOf({ ...SMALL, ...QUICK })}`;
  const { stdout, stderr } = await runCommand(line, { cwd: at() });
  t.equal(stdout, '');
  t.match(
    stderr,
    /On 8 held-out images: recall [\d.]+% of 11 objects, [\d.]+ false alarms.*classes object/s,
  );
});

t.test('small objects', async (t) => {
  const dots = [box('dot', 3, 3, 5, 5), box('dot', 187, 139, 188, 140)];
  const examples = await masked((scene) =>
    paint({ ...scene, boxes: [...dots, ...scene.boxes] }, { upright: 1, dot: 2 }),
  );
  const trained = await smallModel(QUICK, examples);
  t.equal(trained.inspect().settings.labelBy, 'centre');
  t.strictSame(trained.classes, ['1', '2'], 'are learned, though no region is centred on them');
  t.equal((await trained.evaluate(examples)).objectsByClass[2].objects, 16, 'and counted');
});
