// A client that writes one path and reads one line.

import { createInterface } from 'node:readline';
import t from 'tap';
import { folderOf, photo, scenes, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand, startCommand } from '../support/processes.js';

const examples = scenes(8).map((image, index) => ({ image, label: 'ab'[index % 2] }));
const cwd = folderOf(t, {
  model: (await smallModel({ task: 'classify' }, examples)).toBuffer(),
  'good.png': photo(0),
  'empty.png': '',
  'drawn/x.overlay.png': photo(1),
})();

const linesOf = ({ stdout }) => stdout.trim().split('\n').map(JSON.parse);

for (const command of ['predict - --overlays drawn', 'encode - -o -']) {
  t.test(`${command} answers every path, however many fail`, async (t) => {
    const { child, ended } = startCommand(`${command} -m model`, { cwd });
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    async function ask(path) {
      child.stdin.write(`${path}\n`);
      return JSON.parse((await lines.next()).value);
    }
    t.strictSame(await ask('empty.png'), {
      path: 'empty.png',
      error: { code: 'IMAGE_CORRUPT', message: 'The file is empty' },
    });
    for (let time = 0; time < 110; time++) await ask('gone.png');
    for (const path of ['good.png', 'drawn/x.overlay.png']) {
      t.match(await ask(path), { path, model: String, error: undefined });
    }
    child.stdin.end();
    t.equal((await ended).status, 3);
  });
}

const paths = times(150, (line) => (line % 5 < 2 ? `gone${line}.png` : 'good.png'));
const stdin = paths.join('\n');

t.test('the failures keep their places', async (t) => {
  const lines = linesOf(await runCommand('encode - -m model -o -', { cwd, stdin }));
  t.strictSame(
    lines.map(({ path, error, features }) => [path, error?.code, features?.length]),
    paths.map((path) =>
      path === 'good.png' ? [path, undefined, 24] : [path, 'IMAGE_UNREADABLE', undefined],
    ),
  );
});

t.test('--max-errors holds, and the last failure is answered', async (t) => {
  const result = await runCommand('predict - -m model --max-errors 2', { cwd, stdin });
  t.match(result, { status: 1, stderr: /TOO_MANY_ERRORS/ });
  t.match(linesOf(result)[5], { path: 'gone5.png', error: Object });
});
