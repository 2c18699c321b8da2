// Each kind of bad image gets its own code, and a message that names the cause.

import assert from 'node:assert/strict';
import { rmSync, symlinkSync } from 'node:fs';
import * as fc from 'fast-check';
import { listImages, loadModel } from 'hyperfeatures';
import t from 'tap';
import { defineImageOperation, mapImages } from '../../dist/images/operations.js';
import { Job } from '../../dist/runtime/job.js';
import { collect, holds, near, refuses } from '../support/checks.js';
import { scene, sharpOf } from '../support/images.js';
import { folderOf, smallModel } from '../support/models.js';
import { bmp, netpbm, png, tiff } from '../support/writers.js';

const model = await smallModel();
const picture = scene(1);

/** A PNG that holds only the first `lines` of its lines. */
const blank = (width, height, lines = height) =>
  png({ data: new Uint8Array(width * lines), width, height, channels: 1 });

t.test('truncated', async (t) => {
  const files = { png: png(picture), bmp: bmp(picture), ppm: netpbm(picture), tiff: tiff(picture) };
  for (const format of ['jpeg', 'webp', 'gif']) {
    files[format] = await sharpOf(picture).toFormat(format).toBuffer();
  }
  for (const [format, file] of Object.entries(files)) {
    t.test(format, async (t) => {
      for (const length of [20, file.length >> 1, Math.floor(0.95 * file.length)]) {
        await refuses(t, model.encode(file.subarray(0, length)), 'IMAGE_CORRUPT');
      }
    });
  }
});

t.test('too small', async (t) => {
  await refuses(t, model.encode(blank(15, 15)), 'IMAGE_TOO_SMALL', /15x15.*16 pixels/);
  await refuses(t, model.encode(blank(1, 60)), 'IMAGE_TOO_SMALL', /1x60/);
  await refuses(t, model.encode(blank(50_000, 15)), 'IMAGE_TOO_SMALL', /50000x15/);
});

t.test('too large, by the header alone', async (t) => {
  const hugeBmp = bmp(picture);
  hugeBmp.writeInt32LE(30_000, 18);
  hugeBmp.writeInt32LE(30_000, 22);
  const hugePgm = Buffer.from('P5 30000 30000 255 ');
  const limited = await loadModel(model.toBuffer(), { maxPixels: 1e8, maxFileBytes: 30_000 });
  for (const file of [blank(30_000, 30_000, 1), hugeBmp, hugePgm]) {
    await refuses(t, limited.encode(file), 'IMAGE_TOO_LARGE', /30000x30000.*maxPixels/);
  }
  await refuses(t, model.encode(hugePgm), 'IMAGE_TOO_LARGE', /limit/);
  const long = Buffer.alloc(30_001);
  for (const input of [long, folderOf(t, { 'long.png': long })('long.png')]) {
    await refuses(t, limited.encode(input), 'IMAGE_TOO_LARGE', /30001 bytes.*maxFileBytes/);
  }
});

t.test('a file that is deleted after it was listed', async (t) => {
  const at = folderOf(t, { 'a.png': png(picture), 'b.png': png(picture), 'c.png': png(picture) });
  const listed = await collect(listImages(at()));
  rmSync(at('b.png'));
  const results = await collect(model.encodeAll(listed));
  const codes = results.map(({ error }) => error?.code);
  t.strictSame(codes, [undefined, 'IMAGE_UNREADABLE', undefined]);
});

await holds(
  t,
  'a BMP with any damage to its header gives features, or a coded error',
  fc.array(fc.tuple(fc.noBias(fc.nat(53)), fc.constantFrom(0, 1, 2, 3, 4, 8, 12, 16, 32, 255))),
  async (edits) => {
    const damaged = bmp(scene(1, 20, 20));
    for (const [at, byte] of edits.slice(0, 3)) damaged[at] = byte;
    await model.encode(damaged).catch((error) => assert.match(error.code, /^IMAGE_/));
  },
  400,
);

t.test('files that are not what they seem', async (t) => {
  const at = folderOf(t, {
    'really-png.jpg': png(picture),
    'empty.jpg': '',
    'page.jpg': '<html>404</html>',
    'drawing.svg': '<svg width="99" height="99"/>',
    'camera.nef': tiff(picture),
    'folder.jpg/inside': '',
  });
  symlinkSync(at('gone.jpg'), at('link.jpg'));
  const wanted = await model.encode(picture);
  near(t, await model.encode(at('really-png.jpg')), wanted, 0, 'the content decides the format');
  for (const [name, code, message] of [
    ['empty.jpg', 'IMAGE_CORRUPT', /empty\.jpg: .*empty/],
    ['page.jpg', 'IMAGE_UNSUPPORTED', /not an image/],
    ['drawing.svg', 'IMAGE_UNSUPPORTED', /\.svg format/],
    ['camera.nef', 'IMAGE_UNSUPPORTED', /\.nef format/],
    ['folder.jpg', 'IMAGE_UNREADABLE', /not a regular file/],
    ['link.jpg', 'IMAGE_UNREADABLE', /ENOENT/],
  ]) {
    await refuses(t, model.encode(at(name)), code, message);
  }
});

t.test('whatever one image throws, only that image fails', async (t) => {
  const hostile = {
    get data() {
      throw new TypeError('no pixels here');
    },
  };
  const results = await collect(model.encodeAll([picture, hostile, picture]));
  t.match(results[1].error, { code: 'IMAGE_FAILED', message: /no pixels here/ });
  t.ok(results[0].vector && results[2].vector);

  const run = defineImageOperation(import.meta.url, 'throws', async (_, { index }) =>
    [1, undefined, 3][index].toFixed(),
  );
  const job = Job.start({}).inline();
  const outcomes = await collect(mapImages(job, run, ['a', 'b', 'c'], { limits: {} }));
  t.match(
    outcomes.map(({ outcome }) => outcome),
    [{ value: '1' }, { failure: { code: 'IMAGE_FAILED' } }, { value: '3' }],
  );
});
