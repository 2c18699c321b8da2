// The command on a machine that refuses it things.

import { existsSync, readFileSync, rmSync } from 'node:fs';
import t from 'tap';
import { folderOf, photo } from '../support/models.js';
import { after, copyPackage, runCommand } from '../support/processes.js';

const at = folderOf(t, {
  model: readFileSync(new URL('../golden/classify.safetensors', import.meta.url)),
  'a.png': photo(0),
  'blocked.checkpoint/.a.00000000.draft/file': '',
});
const cwd = at();
const needsLinux = { skip: process.platform !== 'linux' && 'needs Linux' };
const ENCODE = 'encode a.png -m model -o';

for (const [name, setUp, line, code, warning = ''] of [
  // Whether they run out while loading or while writing depends on how many Node.js holds.
  [
    'few file descriptors',
    'ulimit -n 24',
    `${ENCODE} x.npy`,
    '(SYSTEM|OUTPUT)_FAILED',
    '(warning: use --resume.*\n)?',
  ],
  [
    'no working directory',
    'mkdir d && cd d && rmdir ../d',
    'encode ../a.png -m ../model -o -',
    'SYSTEM_FAILED',
  ],
  ['stdin that cannot be read', 'exec 0>written', 'encode - -m model -o -', '[A-Z_]+'],
  ['a list that is a pipe', 'mkfifo l.csv', 'encode l.csv -m model -o -', 'INVALID_LIST'],
  [
    'a draft that cannot be deleted',
    'true',
    'predict a.png -m model -o blocked.npy',
    'OUTPUT_FAILED',
  ],
  [
    'a model from a pipe, over the limit',
    'exec < <(cat model)',
    'inspect /dev/stdin --max-model-bytes 100',
    'MODEL_TOO_LARGE',
  ],
]) {
  t.test(name, needsLinux, async (t) => {
    const { status, stderr } = await runCommand(`${line} --quiet`, { cwd, ...after(setUp) });
    t.match(
      { status, stderr },
      { status: 1, stderr: new RegExp(`^${warning}error: .*\\[${code}\\]\n$`) },
    );
  });
}

t.test('a file of the package is missing', async (t) => {
  const command = copyPackage(at('copy'));
  rmSync(at('copy/dist/cli/encode.js'));
  const result = await runCommand(`${ENCODE} x.npy`, { cwd, command });
  t.match(result, { status: 1, stderr: /^error: .*encode\.js.*\[SYSTEM_FAILED\]\n$/ });
});

t.test('a log that cannot be written does not stop the work', needsLinux, async (t) => {
  const { status } = await runCommand(`${ENCODE} y.npy`, { cwd, ...after('exec 2>/dev/full') });
  t.strictSame([status, existsSync(at('y.npy'))], [0, true]);
});

t.test('an output with a long name', needsLinux, async (t) => {
  t.equal((await runCommand(`${ENCODE} ${'n'.repeat(240)}.npy`, { cwd })).status, 0);
});
