// One encoder serves many classifiers, which learn from images or from stored features.

import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { near, refuses } from '../support/checks.js';
import { tinted } from '../support/images.js';
import { editRecord } from '../support/jobs.js';
import { folderOf, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand } from '../support/processes.js';
import { png } from '../support/writers.js';

const folder = (root, label, firstSeed) =>
  times(8, (index) => [`${root}/${label}/${index}.png`, png(tinted(firstSeed + index, [label]))]);
const encoder = await smallModel(
  { colour: [6] },
  times(9, (seed) => tinted(seed, [['red', 'green', 'blue'][seed % 3]])),
);
const images = [...folder('in', 'red', 0), ...folder('in', 'green', 10)];
const at = folderOf(t, {
  ...Object.fromEntries([...images, ...folder('more', 'blue', 20)]),
  encoder: encoder.toBuffer(),
  other: (await smallModel({ seed: 2 })).toBuffer(),
});
const run = (line) => runCommand(line, { cwd: at() });
await run('encode in -m encoder -o x.npy');
const fromImages = await train(at('in'), { encoder });

t.test('the features stay, and the result is an ordinary model', async (t) => {
  const loaded = await loadModel(fromImages.toBuffer());
  t.strictSame([loaded.task, loaded.classes], ['classify', ['green', 'red']]);
  t.equal(loaded.encoderHash, encoder.encoderHash);
  t.not(loaded.hash, encoder.hash);
  t.not((await loadModel(at('other'))).encoderHash, encoder.encoderHash);
  const image = tinted(99, ['red']);
  near(t, await loaded.encode(image), await encoder.encode(image), 0);
  t.equal((await loaded.predict(image)).label, 'red');
});

for (const format of ['npy', 'parquet', 'csv', 'libsvm', 'jsonl']) {
  t.test(`rows in ${format} give the model that their images give`, async (t) => {
    const file = at(`${format}/x.${format}`);
    await run(`encode in -m encoder -o ${file}`);
    const stages = new Set();
    const model = await train(file, {
      encoder: at('encoder'),
      onProgress: ({ stage }) => stages.add(stage),
    });
    t.equal(model.hash, fromImages.hash);
    t.notOk(stages.has('encoding'));
    t.strictSame(await model.evaluate(file), await model.evaluate(at('in')));
  });
}

t.test('a list replaces labels, and the images are not needed', async (t) => {
  const own = folderOf(t, Object.fromEntries(images));
  await runCommand(`encode in -m ${at('encoder')} -o x.npy`, { cwd: own() });
  rmSync(own('in'), { recursive: true });
  const lines = times(8, (index) => `in/red/${index}.png,warm\n`);
  writeFileSync(own('labels.csv'), `path,label\n${lines.join('')}`);
  const model = await train([own('x.npy'), own('labels.csv')], { encoder });
  t.strictSame([model.classes, model.skipped], [['green', 'warm'], []]);
  t.match(model.warnings, [/does not name 8 stored rows/]);
  t.equal((await model.predict(tinted(99, ['red']))).label, 'warm');
});

t.test('a new class is encoded, and joins the stored rows', async (t) => {
  const { status, stderr } = await run('train x.npy more/blue -o three --encoder encoder');
  t.match({ status, stderr }, { status: 0, stderr: /On 24 held-out images/ });
  const model = await loadModel(at('three'));
  for (const label of ['red', 'green', 'blue']) {
    t.equal((await model.predict(tinted(99, [label]))).label, label);
  }
});

t.test(
  "an output that records only its model's hash serves that model's descendants",
  async (t) => {
    await run('encode in -m encoder -o old.npy');
    editRecord(at('old'), { encoder: undefined, content: undefined, order: undefined });
    const child = await train(at('old.npy'), { encoder });
    const grandchild = await train(at('old.npy'), { encoder: child.toBuffer(), cost: 1 });
    await grandchild.save(at('grandchild'));
    t.match(await run('encode in -m grandchild -o - --only-new old.npy'), {
      status: 0,
      stdout: /^$/,
    });
    await refuses(t, train(at('old.npy'), { encoder: at('other') }), 'INVALID_DATA');
  },
);

t.test('regions keep an encoder too', async (t) => {
  const annotated = stripedScenes(12).map(({ picture, boxes }) => ({ image: picture, boxes }));
  const source = await smallModel({ words: REGIONS.words }, annotated);
  const { task, region, regionStride } = REGIONS;
  const model = await train(annotated, { task, region, regionStride, encoder: source });
  t.equal(model.encoderHash, source.encoderHash);
  t.equal(model.heldOut.objectRecall, 1);
});

t.test('an image that has moved takes its new label', async (t) => {
  const moved = images.map(([name, bytes]) => [name.replace('red', 'pink'), bytes]);
  const inputs = [at('x.npy'), folderOf(t, Object.fromEntries(moved))('in')];
  const model = await train(inputs, { encoder });
  t.strictSame([model.classes, model.heldOut.images], [['green', 'pink'], 16]);
  t.match(await model.evaluate(inputs), { images: 16, accuracy: 1, leftOut: 0 });
});

t.test('a list that gives no label is refused', async (t) => {
  const list = folderOf(t, { 'l.csv': `path,newlabel\n${at('in/red/0.png')},pink` })('l.csv');
  await refuses(t, train([at('x.npy'), list], { encoder }), 'INVALID_LABELS', /no column named/);
});

t.test('multi-label rows with no label stay beside a list', async (t) => {
  const lines = images.map(([name]) => `${at(name)},${name.includes('red') ? 'red' : ''}`);
  const own = folderOf(t, {
    'all.csv': ['path,labels', ...lines].join('\n'),
    'fix.csv': ['path,labels', lines[0]].join('\n'),
  });
  await run(`encode ${own('all.csv')} -m encoder -o ${own('y.npy')}`);
  const model = await train([own('y.npy'), own('fix.csv')], { encoder, multiLabel: true });
  t.equal(model.heldOut.images, 16);
});

t.test('what cannot work is refused', async (t) => {
  const cloud = readFileSync(new URL('../golden/cloud.safetensors', import.meta.url));
  for (const [input, options, code, message] of [
    ['x.npy', { encoder: at('other') }, 'INVALID_DATA', /another encoder/],
    ['x.npy', { task: 'classify' }, 'INVALID_OPTION', /holds features/],
    ['in', { encoder, words: 9 }, 'INVALID_OPTION', /`words` cannot be changed/],
    ['in', { encoder, preset: 'accurate' }, 'INVALID_OPTION', /`preset` cannot be changed/],
    ['in', { encoder, task: 'cloud' }, 'INVALID_OPTION', /`encoder` is for the task/],
    ['in', { encoder: cloud }, 'WRONG_TASK', /no feature vector/],
  ]) {
    await refuses(t, train(at(input), options), code, message);
  }
  await run('encode in/red -m encoder -o unlabelled.npy');
  await refuses(t, train(at('unlabelled.npy'), { encoder }), 'INVALID_LABELS', /no labels/);
});

t.test('another command says that it needs the images', async (t) => {
  t.match(await run('encode x.npy -m encoder -o -'), {
    stderr: /earlier output.*x\.rows\.csv/,
  });
});
