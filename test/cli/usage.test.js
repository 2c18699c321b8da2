// Help, and what the command says when it cannot do its work.

import { readdirSync, readFileSync } from 'node:fs';
import t from 'tap';
import { folderOf, photo, smallModel } from '../support/models.js';
import { runCommand } from '../support/processes.js';

const bytes = (await smallModel()).toBuffer();
const flipped = Buffer.from(bytes);
flipped[flipped.length - 9] ^= 1;

const files = {
  'a.png': photo(1),
  'empty.png': '',
  good: bytes,
  flipped,
  cut: bytes.subarray(0, -100),
  later: Buffer.from(bytes.toString('latin1').replace(/"version":"\d"/, '"version":"9"'), 'latin1'),
  'x.rows.csv': 'path\na.png\n',
  'headless.csv': 'a.png,cat\n',
};
const at = folderOf(t, files);
const run = (line) => runCommand(line, { cwd: at() });

t.test('help has examples', async (t) => {
  for (const command of ['', 'train', 'encode', 'inspect']) {
    const { status, stdout } = await run(`${command} --help`);
    t.equal(status, 0);
    t.match(stdout, new RegExp(`Examples:\n +hyperfeatures ${command}`), `${command} --help`);
  }
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url)));
  t.equal((await run('--version')).stdout, `${version}\n`);
});

for (const [line, wanted, message] of [
  ['', 2, /Usage:/],
  ['trian', 2, /unknown command.*train/s],
  ['train a.png', 2, /--output/],
  ['train a.png -o new --wrods 3', 2, /unknown option.*--words/s],
  ['train a.png -o new --words 10,many', 2, /--words to be an integer.*'many'/],
  ['train a.png -o new --cell-size 0', 2, /--cell-size to be .*received 0/],
  [
    'train a.png -o new --annotations a.png',
    2,
    /--annotations is for the task anomaly or cloud or regions/,
  ],
  ['train a.png -o new --descriptor own', 2, /only the library/],
  ['train a.png -o new --resume', 2, /--resume needs --online/],
  ['train a.png -o new --task regions', 1, /No image has a box.*--annotations/],
  ['predict a.png -m good --parts-at 3', 2, /like 120,80/],
  ['train a.png -o empty.png', 2, /--output/],
  ['encode a.png -m good -o out.xlsx', 2, /--output.*\.npy/],
  ['encode a.png -m good -o out.npy --threads 0', 2, /--threads/],
  ['encode x.rows.csv -m good -o x.npy', 2, /would replace the input x\.rows\.csv/],
  ['train nowhere -o new', 1, /nowhere.*INPUT_NOT_FOUND/],
  ['train headless.csv -o new', 1, /no header.*INVALID_LIST/],
  ['encode empty.png -m good -o out.npy', 1, /NO_IMAGES/],
  ['encode a.png -m good -o a.png/out.npy', 1, /OUTPUT_FAILED/],
  ['encode a.png -m absent -o out.npy', 1, /absent.*MODEL_UNREADABLE/],
  ['encode a.png -m flipped -o out.npy', 1, /checksum.*MODEL_CORRUPT/],
  ['inspect cut', 1, /truncated.*MODEL_CORRUPT/],
  ['inspect later', 1, /upgrade.*MODEL_TOO_NEW/],
]) {
  t.test(`hyperfeatures ${line}`, async (t) => {
    const { status, stdout, stderr } = await run(line);
    t.strictSame({ status, stdout }, { status: wanted, stdout: '' }, `exits with ${wanted}`);
    t.match(stderr, message, 'names the cause');
    t.notMatch(stderr, /^\s+at /m, 'with no stack trace');
    t.strictSame(readdirSync(at()).sort(), Object.keys(files).sort(), 'and writes nothing');
  });
}
