// Files that have lost data are refused, and odd files that have not are read right.

import { gzipSync } from 'node:zlib';
import t from 'tap';
import { collect, near, refuses } from '../support/checks.js';
import { greyOf } from '../support/decoding.js';
import { lumaOf, repaint, scene } from '../support/images.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { tarOf } from '../support/tar.js';
import { bmp, netpbm } from '../support/writers.js';

const model = await smallModel();
const colour = scene(1, 40, 32);
const grey = repaint(colour, ([, green]) => green);
const levels = grey.data.map(Number);
const wantedGrey = Float32Array.from(levels, (level) => level / 255);

/** A BMP with `more` bytes between its header and its pixels. */
function widened(file, more, pixels = file.subarray(54)) {
  const wider = Buffer.concat([file.subarray(0, 54), more, pixels]);
  wider.writeUInt32LE(54 + more.length, 10);
  return wider;
}

t.test('a run-length bitmap', async (t) => {
  const palette = Buffer.from(times(256, (level) => [level, level, level, 0]).flat());
  const rows = times(32, (y) => [...times(40, (x) => [1, levels[(31 - y) * 40 + x]]).flat(), 0, 0]);
  const runs = Buffer.from([...rows.flat(), 0, 1]);
  for (const statedLength of [runs.length, 0]) {
    const file = widened(bmp(colour), palette, runs);
    file.writeUInt16LE(8, 28);
    file.writeUInt32LE(1, 30);
    file.writeUInt32LE(statedLength, 34);
    near(t, await greyOf(file), wantedGrey, 1e-6, 'is read');
    for (const lost of [2, 3, 84, 1000]) {
      await refuses(t, model.encode(file.subarray(0, -lost)), 'IMAGE_CORRUPT', /cut short/);
    }
  }
});

t.test('the later and the earlier BMP headers', async (t) => {
  const version5 = widened(bmp(colour, { bits: 32 }), Buffer.alloc(84));
  version5.writeUInt32LE(124, 14);
  near(t, await greyOf(version5), lumaOf(colour), 1e-6, 'masks of zero do not make it black');
  for (const [at, value] of [
    [14, 12],
    [30, 5],
  ]) {
    const other = bmp(colour);
    other.writeUInt32LE(value, at);
    await refuses(t, model.encode(other), 'IMAGE_UNSUPPORTED');
  }
});

t.test('a PGM with Windows line ends', async (t) => {
  const header = Buffer.from('P5\r\n40 32\r\n255\r\n');
  near(t, await greyOf(Buffer.concat([header, levels])), wantedGrey, 1e-6);
  const asText = Buffer.concat([header, Buffer.from('\r\n'.repeat(40 * 32))]);
  await refuses(t, model.encode(asText), 'IMAGE_CORRUPT', /as text/);
  const newlines = { ...grey, data: levels.map(() => 10) };
  near(t, await greyOf(netpbm(newlines)), Array(40 * 32).fill(10 / 255), 1e-6, 'and a pixel of 10');
});

t.test('a tar that is cut between two members', async (t) => {
  const members = { 'a.png': photo(1), 'b.png': photo(2) };
  const at = folderOf(t, {
    'whole.tar': tarOf(members),
    'one-block.tar': tarOf(members, 1),
    'cut.tar': tarOf(members, 0),
    'cut.tgz': gzipSync(tarOf(members, 0)),
    'zeros.tar': tarOf({ ...members, 'c.bin': Buffer.alloc(2048) }, 0),
  });
  const codesIn = async (name) =>
    (await collect(model.encodeAll(at(name)))).map(({ error }) => error?.code ?? 'read');
  for (const name of ['whole.tar', 'one-block.tar'])
    t.strictSame(await codesIn(name), ['read', 'read'], name);
  for (const name of ['cut.tar', 'cut.tgz', 'zeros.tar']) {
    t.strictSame(await codesIn(name), ['read', 'read', 'IMAGE_CORRUPT'], name);
  }
});
