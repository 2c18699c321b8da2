// The same image never lies on both sides of a split, and doubtful labels are named.

import { readFileSync, writeFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { listImages, train } from 'hyperfeatures';
import t from 'tap';
import tar from 'tar-stream';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { collect } from '../support/checks.js';
import { scene } from '../support/images.js';
import { folderOf, smallModel } from '../support/models.js';
import { Random, times } from '../support/numbers.js';
import { bmp } from '../support/writers.js';

const random = new Random(1);
const pictures = times(60, (seed) => scene(seed, 48, 48));
const labels = times(60, () => 'ab'[random.below(2)]);
// Bitmaps all have one size, so only their bytes tell them apart.
const files = pictures.map((picture) => bmp(picture));
const FOLDERS = ['x', 'y', 'z'];
const at = folderOf(
  t,
  Object.fromEntries(
    FOLDERS.flatMap((folder) => files.map((file, index) => [`${folder}/${index}.bmp`, file])),
  ),
);

const archive = tar.pack();
for (const [index, file] of files.entries()) archive.entry({ name: `${index}.bmp` }, file);
archive.finalize();
writeFileSync(at('all.tar'), await buffer(archive));
const members = await collect(listImages(at('all.tar')));

/** It can learn any labels by heart. */
const MEMORISER = { task: 'classify', words: [48], temperature: 1, cost: 100 };

const thrice = (imageOf) =>
  times(180, (row) => ({
    image: imageOf(row % 60, Math.floor(row / 60)),
    label: labels[row % 60],
  }));

for (const [name, examples] of Object.entries({
  'by path': thrice((index) => at('x', `${index}.bmp`)),
  'as copied files': thrice((index, copy) => at(FOLDERS[copy], `${index}.bmp`)),
  'as a file, in a tar and in memory': thrice(
    (index, copy) =>
      [at('x', `${index}.bmp`), members[index].image, readFileSync(at('y', `${index}.bmp`))][copy],
  ),
  'as pixels, each copy in its own group': thrice((index) => structuredClone(pictures[index])).map(
    (example, row) => ({ ...example, group: `${row}` }),
  ),
})) {
  t.test(`random labels, listed three times ${name}, validate near chance`, async (t) => {
    const { crossValidation, heldOut, warnings } = await smallModel(
      { ...MEMORISER, folds: 3 },
      examples,
    );
    t.ok(crossValidation.accuracy < 0.68, `${crossValidation.accuracy}`);
    t.ok(heldOut?.accuracy < 0.68, `and so does training itself: ${heldOut?.accuracy}`);
    t.strictSame(warnings, []);
  });
}

t.test('copies stay together when groups have to be split', async (t) => {
  const examples = thrice((index) => files[index]).map((one) => ({ ...one, group: one.label }));
  const { heldOut, warnings } = await smallModel(MEMORISER, examples);
  t.match(warnings, [/Too few groups/]);
  t.ok(heldOut?.accuracy < 0.68, `${heldOut?.accuracy}`);
});

t.test('images that differ in one byte are not copies', async (t) => {
  const examples = times(8, (index) => {
    const image = Buffer.from(files[0]);
    image[image.length - 1] = index;
    return { image, label: 'ab'[index % 2] };
  });
  t.strictSame((await smallModel(MEMORISER, examples)).warnings, []);
});

t.test('a class of one image and its copies', async (t) => {
  const examples = [0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 8].map((index) => ({
    image: files[index],
    label: index < 8 ? 'ab'[index % 2] : 'lone',
  }));
  const model = await smallModel(MEMORISER, examples);
  t.match(model.warnings, [/lone has one example and its copies/]);
  t.equal(model.heldOut?.images, 8);
  t.equal((await model.predict(files[8])).label, 'lone');
});

t.test('a cloud is not validated on a copy of its only image', async (t) => {
  const [{ picture, boxes }] = stripedScenes(1);
  const settings = {
    task: 'cloud',
    size: '96x72',
    layers: 2,
    patchSize: 16,
    models: 2,
    configurations: 1,
    iterations: 1,
  };
  let trials = 0;
  const onProgress = ({ stage }) => {
    trials += Number(stage.startsWith('learning class '));
  };
  const copies = times(6, () => ({ image: structuredClone(picture), boxes }));
  const model = await train(copies, { ...settings, onProgress });
  t.equal(trials, 3, 'between its start and its end, one shape is tried and none compared');
  t.match(model.warnings, [/Too few images hold upright/]);
  t.equal(model.heldOut, undefined);
});

t.test('doubtful labels', async (t) => {
  const warningsFor = async (...names) => {
    const examples = times(2 * names.length, (index) => ({
      image: files[index],
      label: names[index >> 1],
    }));
    return (await smallModel({ ...MEMORISER, words: [4] }, examples)).warnings;
  };
  t.match(await warningsFor('Car', 'car', 'fire truck', 'fire_truck'), [
    /"Car" and "car" differ only/,
    /"fire truck" and "fire_truck"/,
  ]);
  t.match(await warningsFor('train', 'Test', 'val'), [
    /"Test" and "train" and "val" look like the parts/,
  ]);
  t.match(await warningsFor('seg_train', 'seg_test'), [/look like the parts/]);
  t.strictSame(await warningsFor('train', 'test tube', 'valve', '-1', '1', '1_11', '11_1'), []);

  const examples = times(8, (index) => ({
    image: at('x', `${index}.bmp`),
    label: 'ab'[index % 2],
  }));
  const twice = await smallModel(MEMORISER, [...examples, { image: at('y/0.bmp'), label: 'b' }]);
  t.match(twice.warnings, [/two labels: .*x.0\.bmp \(a\) is the same image as .*y.0\.bmp \(b\)/]);

  const scenes = stripedScenes(8, ['cow', 'Cow']).map(({ picture, boxes }) => ({
    image: picture,
    boxes,
  }));
  const unmarked = { image: structuredClone(scenes[0].image) };
  const { warnings } = await smallModel({ ...REGIONS, cost: 1 }, [...scenes, unmarked]);
  t.match(warnings.join(), /\(cow\) is the same image as image 8 \(background\).*"Cow" and "cow"/);
});
