// Listing folders and globs.

import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { listImages } from 'hyperfeatures';
import t from 'tap';
import { collect, refuses } from '../support/checks.js';
import { folderOf, photo } from '../support/models.js';

const emptyFiles = (...names) => Object.fromEntries(names.map((name) => [name, '']));

/** Each image as "path" or "path: label". */
async function listed(at, inputs) {
  const examples = await collect(listImages(inputs));
  const describe = ({ image, label }) => [path.relative(at(), image), label].filter(Boolean);
  return examples.map((example) => describe(example).join(': '));
}

t.test('a real folder', async (t) => {
  const at = folderOf(t, {
    ...emptyFiles('top.png', 'dogs/b.JPG', 'dogs/a [1].jpeg', 'dogs/deep/c.tif', 'dogs/d.heic'),
    ...emptyFiles('cafe\u0301/x y.webp', '.DS_Store', 'dogs/._b.JPG', 'dogs/Thumbs.db'),
    ...emptyFiles('__MACOSX/dogs/b.JPG', '.git/e.png', 'dogs/notes.txt', 'dogs/LICENSE'),
    'dogs/3fa9': photo(1),
  });
  t.strictSame(await listed(at, at()), [
    'cafe\u0301/x y.webp: caf\u00e9',
    'dogs/3fa9: dogs',
    'dogs/a [1].jpeg: dogs',
    'dogs/b.JPG: dogs',
    'dogs/d.heic: dogs',
    'dogs/deep/c.tif: dogs',
    'top.png',
  ]);
});

t.test('links', async (t) => {
  const at = folderOf(t, emptyFiles('set/cats/a.png', 'elsewhere/b.png'));
  for (const [link, target] of [
    ['set/cats/loop', 'set'],
    ['set/cats/above', '.'],
    ['set/alias', 'set/cats'],
    ['set/dogs', 'elsewhere'],
    ['elsewhere/again', 'elsewhere'],
    ['set/cats/dangling.png', 'gone.png'],
    ['set/cats/itself', 'set/cats/itself'],
  ]) {
    symlinkSync(at(target), at(link));
  }
  const wanted = ['set/cats/a.png: cats', 'set/cats/dangling.png: cats', 'set/dogs/b.png: dogs'];
  t.strictSame(await listed(at, at('set')), wanted, 'each image once, and the dangling one too');
  const matches = await listed(at, at('set/**/a.png'));
  t.equal(matches.length, 1, `a glob finds an image once too: ${matches}`);
});

t.test('globs and several inputs', async (t) => {
  const at = folderOf(
    t,
    emptyFiles('cats/b.JPG', 'cats/a.jpg', 'cats/._a.jpg', 'dogs/c.jpg', 'dogs/d [1].png'),
  );
  const jpegs = ['cats/a.jpg: cats', 'cats/b.JPG: cats', 'dogs/c.jpg: dogs'];
  t.strictSame(await listed(at, at('*/*.jpg')), jpegs);
  t.strictSame(await listed(at, at('dogs/d [1].png')), ['dogs/d [1].png'], 'a name is no pattern');
  t.strictSame(
    await listed(at, [at('dogs'), at('cats/a.jpg'), at('gone.jpg')]),
    ['dogs/c.jpg: dogs', 'dogs/d [1].png: dogs', 'cats/a.jpg', 'gone.jpg'],
    'several keep their order, and a folder among them is a label',
  );
  await refuses(t, listed(at, at('*.gif')), 'INPUT_NOT_FOUND', /\*\.gif/);
  await refuses(t, listed(at, [at('dogs'), at('birds')]), 'INPUT_NOT_FOUND', /birds/);
});
