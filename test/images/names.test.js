// Names that are not UTF-8, ranges of shards, and lines that are not names.

import { mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { listImages } from 'hyperfeatures';
import t from 'tap';
import { nameOfBytes, onDisk } from '../../dist/images/names.js';
import { collect, holds, near, refuses } from '../support/checks.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { runCommand, runNode } from '../support/processes.js';
import { tarOf } from '../support/tar.js';

const model = await smallModel();
const vectorsOf = async (inputs) =>
  (await collect(model.encodeAll(listImages(inputs)))).map(({ vector }) => vector);
const wanted = await model.encode(photo(1));

await holds(
  t,
  'any bytes have a name that gives them back',
  fc.array(fc.constantFrom(...Buffer.from('%E9A/x'), 0xe9, 0xc3, 0xa9, 0xff), { maxLength: 12 }),
  (list) => {
    const bytes = Buffer.from([
      0xff,
      ...list.filter((byte) => byte !== 0x2f),
      ...Buffer.from('/é%20.png'),
    ]);
    if (!Buffer.from(onDisk(nameOfBytes(bytes))).equals(bytes)) throw new Error(nameOfBytes(bytes));
  },
  500,
);

t.test(
  'names in Latin-1',
  { skip: process.platform !== 'linux' && 'only Linux allows them' },
  async (t) => {
    const at = folderOf(t, { model: model.toBuffer(), 'literal/caf%E9.png': photo(1) });
    const raw = (name) => Buffer.from(at(name), 'latin1');
    mkdirSync(raw('in/été'), { recursive: true });
    writeFileSync(raw('in/été/café 5%.png'), photo(1));
    writeFileSync(at('list.txt'), Buffer.from('in/été/café 5%.png\n', 'latin1'));
    const name = at('in/%E9t%E9/caf%E9 5%25.png');
    try {
      t.strictSame(await collect(listImages(at('in'))), [{ image: name, label: '%E9t%E9' }]);
      for (const input of [at('in'), at('in/**/*.png'), at('list.txt'), name, at('literal')]) {
        near(t, await vectorsOf(input), [wanted], 0, input);
      }

      t.equal((await runCommand('encode in -m model -o out.npy', { cwd: at() })).status, 0);
      near(t, await vectorsOf(at('out.rows.csv')), [wanted], 0, 'its row reads back');
      const options = { cwd: at(), stdin: readFileSync(at('list.txt')) };
      const piped = await runCommand('encode - -m model -o -', options);
      near(t, JSON.parse(piped.stdout).features, wanted, 1e-6, 'on stdin');
      const wrapper = ['sh', '-c', '"$0" "$@" in/*/*.png'];
      const command = path.resolve('dist/cli/bin.cjs');
      const typed = await runNode([command, 'encode', '-m', 'model', '-o', '-'], {
        cwd: at(),
        wrapper,
      });
      near(t, JSON.parse(typed.stdout).features, wanted, 1e-6, "from a shell's wildcard");
    } finally {
      rmSync(raw('in/été/café 5%.png'));
      rmSync(raw('in/été'), { recursive: true });
    }
  },
);

t.test('a plain list', async (t) => {
  const at = folderOf(t, {
    'é.png': photo(1),
    'utf16.txt': Buffer.from('\ufeffé.png\r\n', 'utf16le'),
    'huge.txt': 'é.png\n',
  });
  near(t, await vectorsOf(at('utf16.txt')), [wanted], 0, 'in UTF-16');
  truncateSync(at('huge.txt'), 500e6);
  await refuses(
    t,
    collect(listImages(at('huge.txt'))),
    'INVALID_LIST',
    /huge\.txt has a line of over/,
  );
});

t.test('a range of shards', async (t) => {
  const numbers = times(12, (number) => `${number}`.padStart(3, '0'));
  const at = folderOf(
    t,
    Object.fromEntries(numbers.map((number) => [`s-${number}.tar`, tarOf({ 'a.png': photo(1) })])),
  );
  const namesIn = async (pattern) =>
    (await collect(listImages(at(pattern)))).map(({ name }) => name);
  t.strictSame(
    await namesIn('s-{000..011}.tar'),
    numbers.map((number) => at(`s-${number}.tar/a.png`)),
  );
  t.strictSame(
    await namesIn('s-{0..0}{1..0}{1..1}.tar'),
    ['s-011.tar/a.png', 's-001.tar/a.png'].map((name) => at(name)),
  );
  await refuses(t, namesIn('s-{010..999999}.tar'), 'INPUT_NOT_FOUND', /s-000010\.tar/);
  await refuses(t, namesIn('s-{010..012}.tar'), 'INPUT_NOT_FOUND', /s-012\.tar/);
});
