// Where `predict --overlays` puts its files.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { holds } from '../support/checks.js';
import { thumbnails } from '../support/jobs.js';
import { folderOf, photo, scenes, smallModel } from '../support/models.js';
import { runCommand } from '../support/processes.js';

const examples = scenes(8).map((image, index) => ({ image, label: 'ab'[index % 2] }));
const model = (await smallModel({ task: 'classify' }, examples)).toBuffer();

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith('.overlay.png'))
    .map((name) => name.replaceAll(path.sep, '/').replace(/~[\da-f]{12}/, '~DIGEST'))
    .sort();

t.test("runs keep the input's folders, from any working directory", async (t) => {
  const long = `${'n'.repeat(251)}.png`;
  const at = folderOf(t, {
    model,
    'site/monday/a.png': photo(0),
    'site/monday/a.jpg': thumbnails[0],
    'site/monday/<..\\y>.png': photo(0),
    [`site/monday/${long}`]: photo(0),
    'site/tuesday/a.png': photo(1),
    'far/a.png': photo(2),
  });
  const predict = (line, ...cwd) => runCommand(`predict ${line}`, { cwd: at('site', ...cwd) });
  await predict('monday -m ../model --overlays drawn');
  const first = readFileSync(at('site/drawn/monday/a.overlay.png'));
  await predict('. ../../far -m ../../model --overlays ../drawn', 'tuesday');
  const wanted = [
    'monday/_.._y_.png~DIGEST.overlay.png',
    'monday/a.jpg.overlay.png',
    'monday/a.overlay.png',
    `monday/${'n'.repeat(50)}~DIGEST.overlay.png`,
    'tuesday/a.overlay.png',
    'up~1/far/a.overlay.png',
  ];
  t.strictSame(filesIn(at('site/drawn')), wanted);
  t.ok(readFileSync(at('site/drawn/monday/a.overlay.png')).equals(first));

  t.equal((await predict('. -m ../model --overlays drawn')).status, 0);
  t.strictSame(
    filesIn(at()),
    wanted.map((name) => `site/drawn/${name}`),
    'none is drawn on in its turn, and none is outside',
  );
});

t.test('an overlay that fails keeps its prediction, and the run goes on', async (t) => {
  const images = { 'a.png': photo(0), 'b.png': photo(1) };
  const at = folderOf(t, { model, ...images, 'drawn/a.overlay.png/in the way': '' });
  const result = await runCommand('predict a.png b.png -m model --overlays drawn', { cwd: at() });
  t.match(result, { status: 3, stderr: /skipped the overlay of a\.png/ });
  t.match(result.stdout.trim().split('\n').map(JSON.parse), [
    { label: String, overlay: undefined, overlayError: { code: 'OUTPUT_FAILED' } },
    { label: String, overlay: path.join('drawn', 'b.overlay.png') },
  ]);
});

t.test('names', async (t) => {
  const { ImageFiles } = await import('../../dist/batch/image-files.js');
  const files = new ImageFiles(path.resolve('out/drawn'), '.overlay.png');
  const folder = fc.constantFrom('..', '.', '', 'a', 'up~1', 'up_1', 's.tar', 'out', 'drawn', ':');
  const piece = fc.constantFrom(
    ...['a', '.png', '.jpg', '.tif', '#2', '#3', '~', '_', '\\', '\n', '\ud800', '\ud801'],
    '\u{1f600}'.repeat(60),
  );
  const image = fc
    .tuple(
      fc.array(folder, { maxLength: 4 }),
      fc.string({ unit: piece, minLength: 1, maxLength: 3 }),
    )
    .map(([folders, name]) => [...folders, name].join('/'));
  const owners = new Map();
  function check(name) {
    const file = files.fileFor(name);
    assert.ok(files.has(file) && !file.split(path.sep).includes('..'), 'it is outside');
    assert.ok(Buffer.byteLength(path.basename(file)) <= 255 && file.isWellFormed());
    assert.equal(owners.get(file) ?? path.resolve(name), path.resolve(name));
    owners.set(file, path.resolve(name));
  }
  await holds(t, 'each image has a file of its own, inside the folder', image, check, 5000);
});
