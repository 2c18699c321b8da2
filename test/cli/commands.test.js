// The commands at work.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { near, until } from '../support/checks.js';
import { outputsOf } from '../support/jobs.js';
import { folderOf, photo, SMALL, smallModel } from '../support/models.js';
import { needsPython, oracle } from '../support/oracle.js';
import { flagsOf, runCommand } from '../support/processes.js';

const model = await smallModel();

const FILES = {
  'model.safetensors': model.toBuffer(),
  'photos/cats/a.png': photo(1),
  'photos/cats/b.png': photo(2),
  'photos/dogs/c.png': photo(3),
};

const ENCODE = '-m model.safetensors -o out/features.npy';

const featuresOf = (...seeds) => Promise.all(seeds.map((seed) => model.encode(photo(seed))));

const outputsIn = (at) => outputsOf(at('out/features'));

t.test('train writes the model that the library does', async (t) => {
  const at = folderOf(t, FILES);
  const settings = { ...SMALL, coder: 'soft-vq', stopWord: false, temperature: [2, 0.5] };
  const line = `train photos -o new.safetensors ${flagsOf(settings)}`;
  const { status, stdout, stderr } = await runCommand(line, { cwd: at() });
  t.strictSame([status, stdout], [0, '']);
  t.match(stderr, /Wrote new\.safetensors/);
  const wanted = await smallModel(settings, at('photos'));
  t.equal((await loadModel(at('new.safetensors'))).hash, wanted.hash);
});

t.test('train names the images that it skips', async (t) => {
  const at = folderOf(t, { ...FILES, 'photos/bad.jpg': '' });
  const line = `train photos -o new.safetensors --quiet ${flagsOf(SMALL)}`;
  const { status, stderr } = await runCommand(line, { cwd: at() });
  t.equal(status, 3);
  t.match(stderr, /skipped photos\/bad\.jpg: The file is empty/);
  t.equal((await loadModel(at('new.safetensors'))).dimensions, model.dimensions);
});

t.test('encode writes a row for each image', async (t) => {
  const at = folderOf(t, FILES);
  const result = await runCommand(`encode photos ${ENCODE} --quiet`, { cwd: at() });
  t.strictSame(result, { status: 0, stdout: '', stderr: '' });
  const { vectors, rows, errors } = outputsIn(at);
  near(t, vectors, await featuresOf(1, 2, 3), 0, "the library's features");
  t.strictSame(rows, [
    ['path', 'label'],
    [at('photos/cats/a.png'), 'cats'],
    [at('photos/cats/b.png'), 'cats'],
    [at('photos/dogs/c.png'), 'dogs'],
  ]);
  t.strictSame(errors, [['path', 'code', 'message']]);
});

t.test('skipped images leave rows and names aligned', async (t) => {
  const list = ['path,id', 'gone.png,1', 'c.png,2', 'cut.png,3', 'a.png,4'].join('\n');
  const images = { 'a.png': photo(1), 'c.png': photo(3), 'cut.png': photo(2).subarray(0, 999) };
  const at = folderOf(t, { ...FILES, ...images, 'list.csv': list });
  const { status, stderr } = await runCommand(`encode list.csv ${ENCODE}`, { cwd: at() });
  t.equal(status, 3);
  t.match(stderr, /skipped gone\.png.*skipped cut\.png.*Skipped 2 images/s);
  const { header, vectors, rows, errors } = outputsIn(at);
  t.match(header, `(2, ${model.dimensions})`);
  near(t, vectors, await featuresOf(3, 1), 0);
  t.strictSame(rows.map(String), ['path,label,id', `${at('c.png')},,2`, `${at('a.png')},,4`]);
  const codes = errors.slice(1).map(([file, code]) => `${file} ${code}`);
  t.strictSame(codes, ['gone.png IMAGE_UNREADABLE', 'cut.png IMAGE_CORRUPT']);
});

t.test('paths on stdin', async (t) => {
  const at = folderOf(t, FILES);
  const stdin = 'photos/dogs/c.png\r\n\nphotos/cats/a.png';
  t.equal((await runCommand(`encode - ${ENCODE}`, { cwd: at(), stdin })).status, 0);
  near(t, outputsIn(at).vectors, await featuresOf(3, 1), 0);
});

t.test('NumPy reads the features, and odd names stay text', needsPython, async (t) => {
  const odd = 'odd/=1+1/a,"b"\n<c>.png';
  const at = folderOf(t, { ...FILES, [odd]: photo(4), 'odd/-1/d.png': photo(5) });
  await runCommand(`encode odd ${ENCODE}`, { cwd: at() });
  const files = { vectors: at('out/features.npy'), rows: at('out/features.rows.csv') };
  const { type, vectors, rows } = oracle('files', 'read_features', files);
  t.strictSame([type, vectors.length], ['float32', 2]);
  near(t, vectors, await featuresOf(5, 4), 0);
  t.strictSame(rows, [
    { path: at('odd/-1/d.png'), label: '-1' },
    { path: at(odd), label: "'=1+1" },
  ]);
});

t.test('an interrupted encode leaves the earlier output as it was', async (t) => {
  const at = folderOf(t, { ...FILES, 'out/features.npy': 'earlier' });
  // Its stdin stays open, so it is still listing when the workspace appears.
  async function onStart(child) {
    await until(() => existsSync(at('out/features.checkpoint')));
    child.kill('SIGINT');
  }
  const { status, stderr } = await runCommand(`encode - ${ENCODE}`, { cwd: at(), onStart });
  t.equal(status, 1);
  t.match(stderr, /ABORTED/);
  t.strictSame(readdirSync(at('out')), ['features.npy'], 'no draft is left');
  t.equal(readFileSync(at('out/features.npy'), 'utf8'), 'earlier');
});

t.test('inspect', async (t) => {
  const cwd = folderOf(t, FILES)();
  const json = await runCommand('inspect model.safetensors --json', { cwd });
  t.strictSame(JSON.parse(json.stdout), JSON.parse(JSON.stringify(model.inspect())));
  const text = await runCommand('inspect model.safetensors --backend typescript', { cwd });
  t.match(text.stdout, model.hash);
  t.match(text.stdout, /--words +12,7,5/);
  t.match(text.stdout, /runs here on +typescript/);
});
