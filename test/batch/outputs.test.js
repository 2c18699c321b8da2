// The formats of `encode`, and the care that it takes of files.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { stringify } from 'csv-stringify/sync';
import * as fc from 'fast-check';
import t from 'tap';
import { decimal } from '../../dist/formats/tables/text.js';
import { holds, near } from '../support/checks.js';
import { contentsOf, outputsOf, thumbnails } from '../support/jobs.js';
import { folderOf, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { runCommand } from '../support/processes.js';

// Wide and mostly zero, so that Parquet has two row groups and LIBSVM leaves columns out.
const model = await smallModel({ coder: 'vq', words: [900, 100], stride: 4 });
const FILES = { model: model.toBuffer(), 'a.jpg': thumbnails[0], 'b.jpg': thumbnails[1] };

t.test('Python reads every format to the same numbers and names', needsPython, async (t) => {
  const odd = 'é, "b"\n<c>.jpg';
  const rows = times(600, (row) => [row % 3 ? 'a.jpg' : odd, row % 2 ? '007' : 'a,b', `0${row}`]);
  const list = stringify([['path', 'label', 'id'], ['gone.jpg', 'a,b', 'x'], ...rows]);
  const at = folderOf(t, { ...FILES, [odd]: thumbnails[2], 'list.csv': list });
  for (const format of ['npy', 'parquet', 'csv', 'libsvm', 'jsonl']) {
    const result = await runCommand(`encode list.csv -m model -o out.${format}`, { cwd: at() });
    t.equal(result.status, 3, format);
    t.match(result.stderr, /will take about [\d.]+ MB/, 'it tells the size first');
  }
  const { vectors, record } = outputsOf(at('out'));
  near(t, vectors.subarray(0, 1000), await model.encode(at(odd)), 0, "the library's features");
  t.match(record, { model: model.hash, rows: 600, skipped: 1, files: { length: 5 } });

  const read = oracle('files', 'read_tables', { stem: at('out') });
  t.strictSame([read.shape, read.groups], [[600, 1000], 2]);
  for (const [reader, count] of Object.entries(read.differences)) t.equal(count, 0, reader);
  for (const [format, names] of Object.entries(read.names)) t.strictSame(names, rows, format);
  const numbers = rows.map(([, label]) => record.labelNumbers[label]);
  t.strictSame([read.labels, numbers.slice(0, 2)], [numbers, [2, 1]], 'labels as numbers');
  t.strictSame(read.hashes, [model.hash, model.hash]);
});

await holds(
  t,
  'a printed number reads back as the same float32',
  fc.noBias(fc.float({ noNaN: true, noDefaultInfinity: true })),
  (value) => assert.ok(Math.fround(Number(decimal(value))) === value),
  5000,
);

t.test('JSON Lines on stdout', async (t) => {
  const cwd = folderOf(t, FILES)();
  const { status, stdout, stderr } = await runCommand('encode b.jpg c.jpg a.jpg -m model -o -', {
    cwd,
  });
  const lines = stdout.trim().split('\n').map(JSON.parse);
  t.equal(status, 3);
  t.match(stderr, /skipped c\.jpg/);
  t.match(lines, [{ path: 'b.jpg', model: model.hash }, { path: 'a.jpg' }]);
  near(t, Float32Array.from(lines[1].features), await model.encode(thumbnails[0]), 0);
});

t.test('no output replaces an input, the model, or the names of another table', async (t) => {
  const at = folderOf(t, { ...FILES, 'list.csv': 'path\na.jpg\n', 'model.npy': FILES.model });
  t.equal((await runCommand('encode a.jpg -m model -o out.npy', { cwd: at() })).status, 0);
  const before = contentsOf(at());
  for (const [line, message] of [
    ['list.csv -m model -o ./list.csv', /replace the input list\.csv/],
    ['a.jpg -m model.npy -o model.npy', /replace the input model\.npy/],
    ['b.jpg -m model -o out.npy --only-new out.npy', /replace the input out\.rows\.csv/],
    ['b.jpg -m model -o out.csv', /names the rows of out\.npy/],
  ]) {
    t.match(await runCommand(`encode ${line}`, { cwd: at() }), { status: 2, stderr: message });
  }
  t.strictSame(contentsOf(at()), before);
  t.equal(readFileSync(at('list.csv'), 'utf8'), 'path\na.jpg\n');
});
