// `duplicates` on real folders: its cache, its report and its command.

import {
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { duplicates } from 'hyperfeatures';
import sharp from 'sharp';
import t from 'tap';
import { copyOf, picture } from '../support/copies.js';
import { folderOf } from '../support/models.js';
import { needsShell, runCommand } from '../support/processes.js';

const [a, b] = [await picture(1), await picture(2)];
const copy = await copyOf(a, 'cropped to half');

/** A file is not cached until its clock has moved on. */
const settled = () => setTimeout(30);

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => path.join(folder, name))
    .filter((file) => statSync(file).isFile());

const namesIn = ({ groups }) => groups.map(({ paths }) => paths.map((file) => path.basename(file)));

t.test('the cache', async (t) => {
  const pgm = (image) =>
    sharp(image)
      .greyscale()
      .raw()
      .toBuffer()
      .then((data) => Buffer.concat([Buffer.from('P5 256 192 255\n'), data]));
  const at = folderOf(t, { 'photos/a.jpg': a, 'photos/b.pgm': await pgm(b) });
  const run = async (options) => {
    await settled();
    const found = await duplicates(at('photos'), { cache: at('cache'), ...options });
    return [found.counts.decoded, namesIn(found).map((names) => names.sort())];
  };
  utimesSync(at('photos/b.pgm'), 1e9, 1e9);
  t.strictSame(await run(), [2, []]);
  writeFileSync(at('photos/copy.jpg'), copy);
  t.strictSame(await run(), [1, [['a.jpg', 'copy.jpg']]], 'only a new file is decoded');

  writeFileSync(at('photos/b.pgm'), await pgm(a));
  utimesSync(at('photos/b.pgm'), 1e9, 1e9);
  const all = [['a.jpg', 'b.pgm', 'copy.jpg']];
  t.strictSame(
    await run(),
    [1, all],
    'a change is seen, though the size and the date are the same',
  );

  const entries = filesIn(at('cache')).filter((file) => statSync(file).size > 0);
  t.equal(entries.length, 3, 'one entry for each file');
  if (process.platform !== 'win32') {
    t.strictSame(
      [entries[0], at('cache')].map((file) => statSync(file).mode & 0o077),
      [0, 0],
      'private',
    );
  }
  const flipped = readFileSync(entries[0]);
  flipped[500] ^= 1;
  writeFileSync(entries[0], flipped);
  writeFileSync(entries[1], '');
  t.strictSame(await run(), [2, all], 'damaged entries are made again');
  t.strictSame(await run(), [0, all]);
  t.strictSame(await run({ cache: false }), [3, all], 'off');
  t.strictSame(await run({ cache: at('photos/a.jpg') }), [3, all], 'unusable');
  t.strictSame(await run({ maxPixels: 30_000 }), [1, []], 'it lets no image past a limit');

  const [old, foreign] = ['0'.repeat(32), 'notes.txt'].map((name) =>
    path.join(path.dirname(entries[0]), name),
  );
  for (const file of [old, foreign, at('cache/fingerprints/swept')]) {
    writeFileSync(file, '');
    utimesSync(file, 1e9, 1e9);
  }
  await run();
  t.strictSame(
    [old, foreign, entries[0]].map((file) => filesIn(at('cache')).includes(file)),
    [false, true, true],
    'only idle entries are swept',
  );
});

t.test('a file is no copy of itself', needsShell, async (t) => {
  const at = folderOf(t, { 'photos/a.jpg': a });
  mkdirSync(at('links'));
  symlinkSync(at('photos/a.jpg'), at('links/a.jpg'));
  const { groups, counts } = await duplicates([at('photos'), at('photos/a.jpg'), at('links')], {
    cache: false,
  });
  t.strictSame([groups, counts.images], [[], 1]);
});

t.test('an animation is no copy of its first frame', async (t) => {
  const moving = await sharp([a, b], { join: { animated: true } })
    .webp()
    .toBuffer();
  const at = folderOf(t, { 'still.jpg': a, 'moving.webp': moving });
  t.match(await duplicates(at('.'), { cache: false }), {
    groups: { length: 0 },
    skipped: [{ name: /moving/, error: { code: 'IMAGE_UNSUPPORTED' } }],
  });
});

t.test('a later copy is no better for being saved without compression', async (t) => {
  const at = folderOf(t, { 'old.jpg': a, 'new.png': await sharp(a).png().toBuffer() });
  utimesSync(at('old.jpg'), 1e9, 1e9);
  t.strictSame(namesIn(await duplicates(at('.'), { cache: false })), [['old.jpg', 'new.png']]);
});

t.test('a large JPEG is found from its thumbnail', async (t) => {
  const large = await sharp(a).resize(2001).withIccProfile('p3').jpeg().toBuffer();
  const at = folderOf(t, {
    'large.jpg': large,
    'small.jpg': a,
    'cut.jpg': large.subarray(0, -4000),
  });
  const found = await duplicates(at(), { cache: false });
  t.match(found.groups, [
    { images: [{ width: 2001, height: 1501, bytes: large.length }, { width: 256 }] },
  ]);
  t.match(found.skipped, [{ name: /cut/, error: { code: 'IMAGE_CORRUPT' } }]);
});

t.test('the command', needsShell, async (t) => {
  const odd = '<b onclick="x">.jpg';
  const at = folderOf(t, {
    'photos/a.jpg': a,
    'photos/b.jpg': b,
    [`photos/${odd}`]: copy,
    'photos/empty.png': '',
  });
  const contents = () => filesIn(at('photos')).map((file) => [file, readFileSync(file)]);
  const before = contents();
  await settled();
  const options = { cwd: at(), env: { XDG_CACHE_HOME: at('home') } };
  const { status, stdout, stderr } = await runCommand(
    'duplicates photos --report copies.html',
    options,
  );
  t.equal(status, 3);
  t.match(stderr, /skipped photos\/empty.png: .*\nFound 1 group among 3 images \(3 decoded\)/);
  t.strictSame(JSON.parse(stdout).paths, ['photos/a.jpg', `photos/${odd}`]);
  t.strictSame(contents(), before, 'the folder is as it was');
  t.equal((await duplicates(at('photos'), { cache: at('home/hyperfeatures') })).counts.decoded, 0);

  const page = readFileSync(at('copies.html'), 'utf8');
  t.equal(page.match(/<img src="data:image\/jpeg/g).length, 2);
  t.match(page, /photos\/a.jpg.*best copy.*&#60;b onclick.*cropped/s);
  t.notMatch(page, /<b onclick/);
});
