// What `predict` writes.

import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { listImages, loadModel } from 'hyperfeatures';
import t from 'tap';
import { stripedScenes } from '../support/annotations.js';
import { collect, near, until } from '../support/checks.js';
import { draw, scene, tinted } from '../support/images.js';
import { contentsOf, editRecord, outputsOf } from '../support/jobs.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand, startCommand } from '../support/processes.js';
import { png } from '../support/writers.js';

const examples = times(12, (seed) => ({
  image: scene(seed),
  label: seed % 2 ? '=cat' : 'dog, big',
}));
const model = await smallModel({ task: 'classify' }, examples);
const files = {
  model: model.toBuffer(),
  'in/a/x.png': photo(0),
  'in/b/x.png': photo(1),
  'in/c.png': '',
};
const wanted = await Promise.all([0, 1].map((seed) => model.predict(photo(seed))));
const probabilities = wanted.map((one) => model.classes.map((name) => one.probabilities[name]));

t.test('each answer comes before stdin ends', async (t) => {
  const run = startCommand('predict - -m model', { cwd: folderOf(t, files)() });
  const lines = [];
  run.child.stdout.on('data', (text) => lines.push(JSON.parse(text)));
  for (const [index, path] of ['in/a/x.png', 'in/b/x.png'].entries()) {
    run.child.stdin.write(`${path}\n`);
    await until(() => lines.length > index);
    t.match(lines[index], { path, ...wanted[index], model: model.hash });
  }
  run.child.stdin.end();
  t.equal((await run.ended).status, 0);
});

t.test('tables', async (t) => {
  const at = folderOf(t, files);
  for (const format of ['npy', 'csv']) {
    t.equal((await runCommand(`predict in -m model -o x.${format}`, { cwd: at() })).status, 3);
  }
  const { vectors, errors, record } = outputsOf(at('x'));
  near(t, vectors, probabilities, 1e-7);
  t.match([errors[1], record], [['c.png', 'IMAGE_CORRUPT'], { model: model.hash, rows: 2 }]);
  const [heading, ...rows] = parse(readFileSync(at('x.csv')));
  t.strictSame(heading, ['path', 'label', "'=cat", 'dog, big']);
  near(
    t,
    rows.map((row) => row.slice(2).map(Number)),
    probabilities,
    1e-7,
  );

  const before = contentsOf(at());
  const failed = await runCommand('predict in -m model -o x.csv --max-errors 0', { cwd: at() });
  t.match(failed, { status: 1, stderr: /TOO_MANY_ERRORS/ });
  t.strictSame(
    contentsOf(at()),
    { ...before, 'x.checkpoint': 'a folder' },
    'a failed run leaves the earlier files',
  );
});

t.test('features and predictions share no side files', async (t) => {
  const at = folderOf(t, files);
  const run = (line) => runCommand(`${line} in -m model`, { cwd: at() });
  await run('encode -o features.npy');
  await run('predict -o labels.csv');
  t.match(await run('predict -o features.csv'), { status: 2, stderr: /npy, which holds features/ });
  t.match(await run('encode -o labels.npy'), { status: 2, stderr: /which holds probabilities/ });

  editRecord(at('features'), { content: undefined });
  t.equal((await run('predict -o features.csv')).status, 2, 'nor with an older record');
  t.equal((await run('encode -o features.csv')).status, 3, 'which features still share');
});

t.test('unfamiliar images, and several labels', async (t) => {
  const tagged = times(24, (seed) => ({
    image: tinted(seed, seed % 2 ? ['red'] : []),
    labels: seed % 2 ? model.classes : [],
  }));
  const at = folderOf(t, {
    model: (await smallModel({ multiLabel: true, colour: [6] }, tagged)).toBuffer(),
    'in/a/x.png': png(tagged[1].image),
    'in/b/x.png': png(draw(96, 72, () => 0, Uint8Array)),
  });
  const predict = (line) => runCommand(`predict ${line} -m model -q`, { cwd: at() });
  const both = 'in/a/x.png in/b/x.png';
  t.match(await predict(`${both} -o x.csv`), {
    status: 0,
    stderr: /^warning: 1 of 2 images is unfamiliar: see x\.rows\.csv\n$/,
  });
  const { rows, record } = outputsOf(at('x'));
  const { labels } = await (await loadModel(at('model'))).predict(tagged[1].image);
  t.strictSame(labels.toSorted(), ['=cat', 'dog, big']);
  t.strictSame(rows, [
    ['path', 'label', 'isFamiliar'],
    ['in/a/x.png', labels.join(';').replace(/^=/, "'="), 'true'],
    ['in/b/x.png', '', 'false'],
  ]);
  t.equal(record.unfamiliar, 1);
  t.strictSame(parse(readFileSync(at('x.csv')))[0], ['path', 'label', "'=cat", 'dog, big']);
  await predict(`${both} -o x.libsvm`);
  t.match(readFileSync(at('x.libsvm'), 'utf8'), /^1,2 1:.*\n0 1:/);

  const { stdout, stderr } = await predict(both);
  t.match(stdout.trim().split('\n').map(JSON.parse), [
    { isFamiliar: true, labels },
    { isFamiliar: false },
  ]);
  t.equal(stderr, 'warning: 1 of 2 images is unfamiliar\n');
  t.equal((await predict('in/a/x.png')).stderr, '');
});

t.test('a class named as a column', async (t) => {
  const labels = ['path', 'Label', 'id', 'probabilities.path'];
  const named = examples.map(({ image }, index) => ({ image, label: labels[index % 4] }));
  const model = await smallModel({ task: 'classify' }, named);
  const list = 'path,id\nin/a/x.png,7\n';
  const at = folderOf(t, { ...files, model: model.toBuffer(), 'list.csv': list });
  await runCommand('predict list.csv -m model -o x.csv', { cwd: at() });
  const [{ path, label, id, ...found }] = parse(readFileSync(at('x.csv')), { columns: true });
  const { probabilities, label: likeliest } = await model.predict(photo(0));
  t.strictSame([path, label, id], ['in/a/x.png', likeliest, '7']);
  const headings = ['probabilities.path', 'Label', 'id'].map((name) => `probabilities.${name}`);
  near(
    t,
    [...headings, 'probabilities.path'].map((heading) => Number(found[heading])),
    labels.map((name) => probabilities[name]),
    1e-7,
  );
});

t.test('detections as a table', async (t) => {
  const golden = (name) => readFileSync(new URL(`../golden/${name}`, import.meta.url));
  const [model, picture] = [golden('regions.safetensors'), golden('picture.png')];
  const blank = png(stripedScenes(4)[3].picture);
  const at = folderOf(t, { model, 'in/a.png': picture, 'in/b.png': blank });
  const predict = (flags) => runCommand(`predict in -m model ${flags}`, { cwd: at() });
  t.equal((await predict('--no-maps -o found.jsonl')).status, 0);
  t.equal((await predict('--no-maps -o found.csv')).status, 0);

  const lines = readFileSync(at('found.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
  const [{ detections }, { detections: none }] = lines;
  t.ok(detections.length > 0 && none.length === 0, 'one image has detections, and one has none');
  const [heading, ...rows] = parse(readFileSync(at('found.csv')));
  t.equal(heading.join(), 'path,label,score,xmin,ymin,xmax,ymax,area');
  t.equal(rows.pop().join(), 'in/b.png,,,,,,,');
  t.strictSame(
    rows.map((row) => row.slice(0, 2)),
    detections.map(({ label }) => ['in/a.png', label]),
  );
  near(
    t,
    rows.map((row) => row.slice(2).map(Number)),
    detections.map(({ score, box, area }) => [score, box.xmin, box.ymin, box.xmax, box.ymax, area]),
    1e-5,
  );
  const boxes = (await collect(listImages(at('found.csv')))).map(({ boxes }) => boxes.length);
  t.strictSame(boxes, [detections.length, 0], 'it is a list of boxes');

  t.match(await predict('-o maps.csv'), { status: 2, stderr: /--no-maps/ });
  t.match(await predict('--no-maps -o found.npy'), { status: 2, stderr: /\.csv, \.json or/ });
  const encoded = await runCommand('encode in -m model -o x.json', { cwd: at() });
  t.match(encoded, { status: 2, stderr: /\.json is for detections/ });
});
