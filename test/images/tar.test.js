// Tar shards, as the system's own tar writes them.

import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { listImages } from 'hyperfeatures';
import t from 'tap';
import { collect, near } from '../support/checks.js';
import { outputsOf, thumbnails } from '../support/jobs.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { runCommand } from '../support/processes.js';

const model = await smallModel();
const LONG = `cats/${'long'.repeat(40)}.png`;
const members = {
  '0.cls': '7\n',
  '0.jpg': thumbnails[0],
  '._0.jpg': 'clutter',
  '1.left.jpg': thumbnails[1],
  '1.json': '{}',
  '1.cls': 'été',
  [LONG]: photo(2),
};
const at = folderOf(t, { ...members, model: model.toBuffer() });
const pack = (flags, archive, names) =>
  execFileSync('tar', [flags, archive, ...names], { cwd: at() });
const wanted = await Promise.all(
  ['0.jpg', '1.left.jpg', LONG].map((name) => model.encode(at(name))),
);

for (const [flags, archive] of [
  ['-cf', 'shard.tar'],
  ['-czf', 'shard.tar.gz'],
]) {
  t.test(archive, async (t) => {
    pack(flags, archive, Object.keys(members));
    const results = await collect(model.encodeAll(at(archive)));
    near(
      t,
      results.map(({ vector }) => vector),
      wanted,
      0,
      'in the library',
    );

    t.equal((await runCommand(`encode ${archive} -m model -o x.npy`, { cwd: at() })).status, 0);
    const { vectors, rows } = outputsOf(at('x'));
    near(t, vectors, wanted, 0, 'and in the command');
    t.strictSame(rows.slice(1), [
      [`${archive}/0.jpg`, '7'],
      [`${archive}/1.left.jpg`, 'été'],
      [`${archive}/${LONG}`, 'cats'],
    ]);

    const bytes = readFileSync(at(archive));
    writeFileSync(at(`cut-${archive}`), bytes.subarray(0, bytes.length >> 1));
    const cut = await collect(model.encodeAll(at(`cut-${archive}`)));
    near(t, cut[0].vector, wanted[0], 0, 'what comes before a cut is kept');
    t.match(cut.at(-1).error, { code: 'IMAGE_CORRUPT', message: /archive is damaged/ });
  });
}

t.test('what is not an image is reported', async (t) => {
  symlinkSync('0.jpg', at('link.jpg'));
  pack('-cf', 'links.tar', ['link.jpg']);
  writeFileSync(at('page.tar'), '<html>'.repeat(200));
  const results = await collect(model.encodeAll(listImages([at('links.tar'), at('page.tar')])));
  t.match(
    results.map(({ input, error }) => `${path.basename(input.name)}: ${error.message}`),
    [/^link\.jpg: .*symlink/, /^page\.tar: .*damaged/],
  );
});
