// An output of `encode`, read back.

import { cpSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import t from 'tap';
import { openFeatures } from '../../dist/formats/tables/features.js';
import { collect, near, refuses } from '../support/checks.js';
import { editRecord, thumbnails } from '../support/jobs.js';
import { folderOf, scenes, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand } from '../support/processes.js';

const FORMATS = ['npy', 'parquet', 'csv', 'libsvm', 'jsonl'];
const OLDER = { content: undefined, encoder: undefined, order: undefined };

// Wide and mostly zero: Parquet has two row groups, .npy three blocks, and LIBSVM leaves columns out.
const model = await smallModel({ coder: 'vq', words: [900, 100], stride: 4 });
const labelled = scenes(8).map((image, index) => ({ image, label: 'ab'[index % 2] }));

const odd = '=é, "b"\n\u2028.jpg';
const long = times(600, (row) => ({
  path: ['cat/1.jpg', 'dog/1.jpg', odd][row % 3],
  label: ['=a;b', '007', undefined, 'é'][row % 4],
  id: `0${row}`,
  group: row % 5 ? `lot ${row % 7}` : undefined,
}));
const source = folderOf(t, {
  model: model.toBuffer(),
  classifier: (await smallModel({ task: 'classify' }, labelled)).toBuffer(),
  'cat/1.jpg': thumbnails[0],
  'dog/1.jpg': thumbnails[1],
  [odd]: thumbnails[2],
  'list.csv': stringify([{ ...long[0], path: 'gone.jpg' }, ...long], { header: true }),
});
for (const format of FORMATS) {
  await runCommand(`encode list.csv -m model -o long.${format}`, { cwd: source() });
  await runCommand(`encode cat dog -m model -o x.${format}`, { cwd: source() });
}

const rowsOf = async (file) => collect((await openFeatures(file)).rows());
const namesOf = async (file) => (await rowsOf(file)).map(({ path, label }) => [path, label]);

/** A copy of the data set and the outputs, to edit. */
function copyFor(t) {
  const at = folderOf(t, {});
  cpSync(source(), at(), { recursive: true, filter: (file) => !/long\./.test(file) });
  const edit = (name, change) =>
    writeFileSync(at(name), change(readFileSync(at(name), 'latin1')), 'latin1');
  return { at, edit };
}

for (const [age, changes] of Object.entries({ new: {}, older: OLDER })) {
  t.test(`every format reads back, with a record that is ${age}`, async (t) => {
    editRecord(source('long'), changes);
    const vectors = await Promise.all(
      long.slice(0, 3).map(({ path }) => model.encode(source(path))),
    );
    for (const format of FORMATS) {
      const stored = await openFeatures(source(`long.${format}`));
      t.has(stored, { model: model.hash, dimensions: 1000 });
      const rows = await collect(stored.rows());
      t.strictSame(
        rows.map(({ vector, ...name }) => name),
        long.map((name) => ({ ...name, path: source(name.path) })),
      );
      const wanted = long.map((_, row) => vectors[row % 3]);
      near(
        t,
        rows.map(({ vector }) => vector),
        wanted,
        0,
        format,
      );
    }
  });
}

t.test('the encoder, and a part with no rows', async (t) => {
  const { at } = copyFor(t);
  editRecord(at('x'), { encoder: 'e' });
  t.equal((await openFeatures(at('x.npy'))).encoder, 'e');
  for (const format of FORMATS) {
    await runCommand(`encode cat -m model -o none.${format} --only-new x.npy`, { cwd: source() });
    t.strictSame(await rowsOf(source(`none.${format}`)), [], format);
  }
});

t.test('the data set moves', async (t) => {
  const { at, edit } = copyFor(t);
  t.strictSame((await namesOf(at('x.npy')))[1], [at('dog/1.jpg'), 'dog'], 'with its outputs');
  edit('x.rows.csv', (text) => text.replace(/^(?=cat|dog)/gm, 'moved/'));
  for (const format of FORMATS) {
    t.strictSame((await namesOf(at(`x.${format}`)))[1], [at('moved/dog/1.jpg'), 'dog'], format);
  }
});

t.test('an older list whose paths are as the input gave them', async (t) => {
  const { at } = copyFor(t);
  editRecord(at('x'), OLDER);
  t.strictSame((await namesOf(at('x.npy')))[1], [source('dog/1.jpg'), 'dog']);
});

t.test('labels that were edited in a spreadsheet', async (t) => {
  const { at } = copyFor(t);
  writeFileSync(
    at('x.rows.csv'),
    '\ufeffpath;label\r\ncat/1.jpg;cat\r\ndog/1.jpg;wolf, grey\r\n;\r\n  \r\n',
  );
  for (const format of ['npy', 'parquet', 'libsvm']) {
    t.strictSame((await namesOf(at(`x.${format}`)))[1], [at('dog/1.jpg'), 'wolf, grey'], format);
  }
  for (const format of ['csv', 'jsonl']) {
    await refuses(t, rowsOf(at(`x.${format}`)), 'INVALID_LIST', /Row 2.*new labels in a list/);
  }
  const part = await runCommand(`encode cat dog -m model -o - --only-new ${at('x.npy')}`, {
    cwd: source(),
  });
  t.match(part, { status: 0, stdout: /^$/ }, 'and --only-new reads them too');
});

t.test('a list that no longer names the rows', async (t) => {
  const { at } = copyFor(t);
  const [heading, cat, dog] = parse(readFileSync(at('x.rows.csv')));
  const list = (...lines) => writeFileSync(at('x.rows.csv'), stringify([heading, ...lines]));
  list(cat);
  await refuses(t, openFeatures(at('x.npy')), 'INVALID_LIST', /names 1 images, and not 2/);
  list(dog, cat);
  await refuses(t, openFeatures(at('x.npy')), 'INVALID_LIST', /sorted/);
  editRecord(at('x'), OLDER);
  for (const format of ['parquet', 'csv', 'jsonl']) {
    await refuses(t, rowsOf(at(`x.${format}`)), 'INVALID_LIST', /Row 1 is cat/);
  }
  rmSync(at('x.rows.csv'));
  await refuses(t, openFeatures(at('x.npy')), 'INPUT_NOT_FOUND', /x\.rows\.csv is missing/);
});

t.test('a later format that skipped other images takes over the side files', async (t) => {
  const { at } = copyFor(t);
  for (const [gone, format] of [
    ['cat', 'npy'],
    ['dog', 'libsvm'],
  ]) {
    renameSync(at(gone), at('away'));
    await runCommand(`encode list.csv -m model -o y.${format} --max-errors 999`, { cwd: at() });
    renameSync(at('away'), at(gone));
  }
  t.equal((await rowsOf(at('y.libsvm'))).length, 400);
  await refuses(t, openFeatures(at('y.npy')), 'INPUT_NOT_FOUND', /another output/);
});

const withoutLastLine = (text) => text.replace(/[^\n]*\n$/, '');

t.test('a main file that was changed', async (t) => {
  const { at, edit } = copyFor(t);
  for (const [format, change, message] of [
    ['npy', (text) => text.slice(0, -1), /truncated/],
    ['npy', (text) => text.replace('(2, 1000)', '(1, 2000)'), /shape is 1 x 2000/],
    ['npy', (text) => text.replace('<f4', '<i4'), /not float32/],
    ['npy', (text) => `${text.slice(0, -4)}\0\0\xc0\x7f`, /row 2 .* finite/],
    ['parquet', (text) => text.slice(0, -1), /x\.parquet/],
    ['parquet', (text) => text.replace(model.hash, '0'.repeat(64)), /another model/],
    ['csv', withoutLastLine, /has 1 rows/],
    ['csv', (text) => text.replace(/[^,]*\n$/, '\n'), /row 2 .* finite/],
    ['libsvm', (text) => text + text, /more than 2 rows/],
    ['libsvm', (text) => text.replace(/ 1000:\S+\n$/, ''), /row 2 has \d+ numbers/],
    ['libsvm', (text) => text.replace(' 1000:', ' 1001:'), /1001/],
    ['jsonl', (text) => text.replace(/\[[^,]*/, '[null'), /row 1 .* finite/],
    ['jsonl', (text) => text.replace(model.hash, 'other'), /another model/],
  ]) {
    edit(`x.${format}`, change);
    await refuses(t, rowsOf(at(`x.${format}`)), 'INVALID_DATA', message);
    cpSync(source(`x.${format}`), at(`x.${format}`));
  }
});

t.test('what is not an output of encode', async (t) => {
  const { at } = copyFor(t);
  for (const format of ['npy', 'csv']) {
    await runCommand(`predict cat -m classifier -o p.${format}`, { cwd: at() });
  }
  for (const changes of [{}, { ...OLDER, source: 'probabilities of cat' }]) {
    editRecord(at('p'), changes);
    await refuses(t, openFeatures(at('p.npy')), 'INVALID_DATA', /holds probabilities/);
    t.equal(await openFeatures(at('p.csv')), undefined);
  }
  for (const name of ['x.rows.csv', 'list.csv', 'cat', 'cat/1.jpg', 'absent.npy']) {
    t.equal(await openFeatures(at(name)), undefined, name);
  }
  rmSync(at('x.meta.json'));
  t.equal(await openFeatures(at('x.csv')), undefined);
  for (const format of ['npy', 'parquet', 'libsvm', 'jsonl']) {
    await refuses(
      t,
      openFeatures(at(`x.${format}`)),
      'INPUT_NOT_FOUND',
      /x\.meta\.json is missing/,
    );
  }
});
