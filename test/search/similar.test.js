// `similar`, against a plain sort of every cosine.

import { similar } from 'hyperfeatures';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { cosine, times } from '../support/numbers.js';
import { runCommand } from '../support/processes.js';

const model = await smallModel();
const names = times(20, (seed) => `${seed}.png`);
const at = folderOf(t, {
  ...Object.fromEntries(
    await Promise.all(names.map(async (name, seed) => [name, await photo(seed)])),
  ),
  // More rows than one block holds. The last three images are only in the last block.
  'list.csv': `path,label\n${[...times(280, (row) => names[row % 17]), ...names.slice(17)].map((name) => `${name},${name[0]}`).join('\n')}`,
  'empty.png': '',
  model: model.toBuffer(),
});
await runCommand('encode list.csv -m model -o features.npy', { cwd: at() });
const options = { in: at('features.npy'), model };

t.test('the nearest rows', async (t) => {
  const vectors = new Map(
    await Promise.all(names.map(async (name) => [at(name), await model.encode(at(name))])),
  );
  const rows = [...times(280, (row) => names[row % 17]), ...names.slice(17)].map((name) =>
    vectors.get(at(name)),
  );
  const queries = [at('18.png'), at('empty.png'), at('3.png')];
  for (const top of [1, 40, 1000]) {
    const { results, skipped } = await similar(queries, { ...options, top });
    t.strictSame(
      [results.map(({ query }) => query), skipped.length],
      [[queries[0], queries[2]], 1],
    );
    for (const { query, neighbours } of results) {
      const similarityOf = (vector) => cosine(vector, vectors.get(query));
      const wanted = rows
        .map(similarityOf)
        .sort((a, b) => b - a)
        .slice(0, top);
      near(
        t,
        neighbours.map(({ similarity }) => similarity),
        wanted,
        1e-5,
        `the top ${top}`,
      );
      near(
        t,
        neighbours.map(({ path }) => similarityOf(vectors.get(path))),
        wanted,
        1e-5,
        'their paths',
      );
    }
  }
});

t.test('the command', async (t) => {
  const { status, stdout } = await runCommand('similar 19.png --in features.npy -m model', {
    cwd: at(),
  });
  const { query, neighbours } = JSON.parse(stdout);
  t.strictSame([status, query, neighbours.length], [0, '19.png', 10]);
  t.match(neighbours[0], { path: at('19.png'), label: '1' });
});

t.test('refusals', async (t) => {
  const query = at('1.png');
  await refuses(
    t,
    similar(query, { ...options, model: await smallModel({ seed: 5 }) }),
    'INVALID_DATA',
    /another encoder/,
  );
  await refuses(t, similar(query, { ...options, in: at('none.npy') }), 'INPUT_NOT_FOUND');
  await refuses(
    t,
    similar(query, { ...options, in: at('list.csv') }),
    'INVALID_OPTION',
    /an output of encode/,
  );
  await refuses(t, similar(query, { ...options, top: 0 }), 'INVALID_OPTION', /top/);
  await refuses(t, similar(query, { model }), 'INVALID_OPTION', /in to be a path/);
  await refuses(t, similar(at('empty.png'), options), 'NO_IMAGES');
});
