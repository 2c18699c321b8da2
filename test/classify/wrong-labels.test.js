// Cross-validation writes each image's held-out scores, and names the likeliest wrong labels.

import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { tinted } from '../support/images.js';
import { folderOf, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { png } from '../support/writers.js';

const WRONG = ['7.png', '<b>&.png'];
const rows = times(36, (index) => {
  const name = index === 20 ? WRONG[1] : `${index}.png`;
  const [truth, other] = index % 2 ? ['red', 'green'] : ['green', 'red'];
  return { name, truth, label: WRONG.includes(name) ? other : truth, group: `g${index >> 1}` };
});
const at = folderOf(t, {
  ...Object.fromEntries(rows.map(({ name, truth }, seed) => [name, png(tinted(seed, [truth]))])),
  'list.csv': `path,label,group\n${rows.map(({ name, label, group }) => `${name},${label},${group}\n`).join('')}`,
});
const options = {
  task: 'classify',
  colour: [6],
  scores: at('scores.csv'),
  report: at('report.html'),
};
const { crossValidation } = await smallModel({ ...options, folds: 3 }, at('list.csv'));

t.test('the table has every image once, in the order of the list', async (t) => {
  const table = parse(readFileSync(at('scores.csv')), { columns: true });
  t.strictSame(
    table.map(({ path, label, predicted }) => [path, label, predicted]),
    rows.map(({ name, label, truth }) => [at(name), label, truth]),
  );
  near(
    t,
    table.map(({ red, green }) => Number(red) + Number(green)),
    Array(36).fill(1),
    1e-5,
  );
  t.ok(table.every((row) => row[row.predicted] > 0.5));
  t.strictSame([...new Set(table.map(({ fold }) => fold))].sort(), ['1', '2', '3']);
  t.ok(
    table.every(({ fold }, row) => fold === table[row ^ 1].fold),
    'a group has one fold',
  );
  near(t, crossValidation.accuracy, 34 / 36, 1e-9);
});

t.test('the wrong labels are named', async (t) => {
  const suspects = crossValidation.suspectLabels.toSorted((a, b) => (a.input < b.input ? -1 : 1));
  t.strictSame(
    suspects.map(({ input, label, predicted }) => [input, label, predicted]),
    [
      [at(WRONG[0]), 'green', 'red'],
      [at(WRONG[1]), 'red', 'green'],
    ],
  );
  const page = readFileSync(at('report.html'), 'utf8');
  t.match(page, /wrong labels/i);
  t.ok(page.includes('7.png') && !page.includes('<b>&'));
});

t.test('both files need folds', async (t) => {
  await refuses(t, smallModel(options, at('list.csv')), 'INVALID_OPTION', /needs `folds`/);
});
