// A task, and a descriptor, is one new file and one line in its table.

import { appendFileSync, cpSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse } from 'csv-parse/sync';
import t from 'tap';
import { near } from '../support/checks.js';
import { draw } from '../support/images.js';
import { folderOf } from '../support/models.js';
import { times } from '../support/numbers.js';
import { copyPackage, runCommand, runNode, runScript } from '../support/processes.js';
import { png } from '../support/writers.js';

const fileAt = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const stripes = (level, isUpright) =>
  png(draw(48, 48, (x, y) => level + 40 * Math.sin(isUpright ? x : y), Uint8Array));
const at = folderOf(
  t,
  Object.fromEntries(
    times(6, (index) => [
      [`in/dark/${index}.png`, stripes(60 + index, true)],
      [`in/light/${index}.png`, stripes(180 + index, false)],
    ]).flat(),
  ),
);

const command = copyPackage(at());
const run = (line) => runCommand(line, { cwd: at(), command });
for (const name of ['lib', 'tsconfig.json']) {
  cpSync(fileAt(`../../${name}`), at(name), { recursive: true });
}
cpSync(fileAt('toy-task.ts'), at('lib/tasks/exposure/task.ts'));
appendFileSync(at('lib/tasks/table.ts'), "export { exposure } from './exposure/task.js';\n");
cpSync(fileAt('toy-descriptor.ts'), at('lib/features/descriptors/raw.ts'));
appendFileSync(at('lib/features/descriptors/table.ts'), "export { raw } from './raw.js';\n");

const compiled = await runNode(['node_modules/typescript/bin/tsc'], { cwd: at() });
t.match(compiled, { status: 0, stdout: /^$/ }, 'both pass the type checks');

t.test('the task has its flag, its file, its tables and its figures', async (t) => {
  t.match((await run('train --help')).stdout, /--steepness/);
  t.match(await run('train in -o exposure --task exposure --steepness 2'), { status: 0 });
  const summary = JSON.parse((await run('inspect exposure --json')).stdout);
  t.strictSame([summary.task, summary.settings], ['exposure', { steepness: 2 }]);

  t.match(await run('predict in -m exposure -o found.csv'), { status: 0 });
  const rows = parse(readFileSync(at('found.csv')), { columns: true });
  t.strictSame(
    rows.map(({ label }) => label),
    times(12, (row) => (row < 6 ? 'dark' : 'light')),
  );
  // The first image is 62.5 grey levels darker than the mean.
  near(t, Number(rows[0].dark), 1 / (1 + Math.exp((-2 * 62.5) / 255)), 0.005);
  t.match(JSON.parse((await run('evaluate in -m exposure --json')).stdout), { accuracy: 1 });
  t.match(await run('train in -o x --task exposure --folds 2'), { stderr: /not for exposure/ });
});

t.test('the descriptor serves a task that has never heard of it', async (t) => {
  const flags =
    '--task classify --descriptor raw --raw-side 3 --words 4,3 --colour 0 --pca 0 --coordinates 0';
  t.match(await run(`train in -o raw ${flags}`), { status: 0, stderr: /accuracy 100.00%/ });
  const { stdout } = await runScript(
    `import { loadModel } from './dist/index.js';
     const model = await loadModel('raw');
     const [{ descriptor, features }] = await model.localFeatures('in/dark/0.png');
     console.log(JSON.stringify({ descriptor, first: [...features.data.slice(0, 9)] }));`,
    { cwd: at() },
  );
  const { descriptor, first } = JSON.parse(stdout);
  t.equal(descriptor, 'raw');
  near(t, first.slice(3), first.slice(0, 6), 1e-6, 'upright stripes repeat in each of three rows');
  t.ok(Math.max(...first) - Math.min(...first) > 0.05);
});
