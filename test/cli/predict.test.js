// `predict` streams as `encode` does.

import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import t from 'tap';
import { near, until } from '../support/checks.js';
import { scene } from '../support/images.js';
import { contentsOf, outputsOf } from '../support/jobs.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand, startCommand } from '../support/processes.js';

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
  t.strictSame(contentsOf(at()), before, 'a failed run leaves the earlier files');
});

t.test('overlays stay in their folder, and each image has its own', async (t) => {
  const at = folderOf(t, { ...files, 'in/a/..<b>.png/x.png': '', 'in/b/<..\\y>.png': photo(2) });
  for (let time = 0; time < 2; time++) {
    await runCommand('predict in -m model --overlays in/drawn', { cwd: at() });
    t.strictSame(readdirSync(at('in/drawn')), [
      '_.._y_.overlay.png',
      'x.overlay.png',
      'x~2.overlay.png',
    ]);
  }
});
