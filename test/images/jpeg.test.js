// The quick decoder of plain JPEGs, against libjpeg in sharp.

import assert from 'node:assert/strict';
import fc from 'fast-check';
import sharp from 'sharp';
import t from 'tap';
import { openJpeg } from '../../dist/images/jpeg.js';
import { openWithSharp } from '../../dist/images/sharp.js';
import { holds, near } from '../support/checks.js';
import { draw, lumaOf, scene, sharpOf } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { cosine, squaredDistance } from '../support/numbers.js';

/** FUZZ_RUNS=1000000 makes a long search of it. */
const RUNS = Number(process.env.FUZZ_RUNS ?? 3000);

const handedOver = { read: async () => undefined };

/** Undefined where the file is left to sharp. */
const quickly = async (file) => (await openJpeg(file, async () => handedOver)).read();
const bySharp = async (file) => (await openWithSharp(file)).read();

const start = (width = 77, height = 53) => sharpOf(scene(1, width, height));
const plain = {
  '4:2:0': await start().jpeg().toBuffer(),
  '4:4:4': await start().jpeg({ quality: 95, chromaSubsampling: '4:4:4' }).toBuffer(),
  grey: await start().toColourspace('b-w').jpeg().toBuffer(),
  'standard codes': await start(32, 16).jpeg({ optimiseCoding: false }).toBuffer(),
  'upright by EXIF': await start(17, 33)
    .withExif({ IFD0: { Make: 'x' } })
    .jpeg()
    .toBuffer(),
};
plain['bytes after the end'] = Buffer.concat([plain.grey, Buffer.from('trailer')]);

t.test('plain files give the same pixels and features', async (t) => {
  const model = await smallModel();
  const grey = (raster) =>
    raster.channels === 3 ? lumaOf(raster).data.map((value) => 255 * value) : raster.data;
  for (const [name, file] of Object.entries(plain)) {
    const [found, wanted] = [await quickly(file), await bySharp(file)];
    const error = Math.sqrt(squaredDistance(grey(found), grey(wanted)) / grey(wanted).length);
    near(t, error, 0, 0.6, `${name}, in grey levels`);
    near(t, cosine(await model.encode(file), await model.encode(wanted)), 1, 1e-3, 'features');
  }
});

t.test('other files are left to sharp', async (t) => {
  const files = {
    progressive: start().jpeg({ progressive: true }),
    turned: start().withMetadata({ orientation: 3 }).jpeg(),
    'with a profile': start().withIccProfile('p3').jpeg(),
    CMYK: start().toColourspace('cmyk').jpeg(),
    'as grey as a failure': sharpOf(draw(32, 32, () => 128, Uint8Array)).jpeg(),
  };
  for (const [name, pipeline] of Object.entries(files)) {
    t.equal(await quickly(await pipeline.toBuffer()), undefined, name);
  }
  for (const [name, file] of Object.entries(plain).slice(0, 3)) {
    for (const lost of [4, 40, 200]) {
      const closed = Buffer.concat([file.subarray(0, -2 - lost), file.subarray(-2)]);
      t.equal(await quickly(closed), undefined, `${name} that lost ${lost} bytes, but has its end`);
    }
  }
});

const place = fc.noBias(fc.oneof(fc.nat(400), fc.nat(9999)));
const damage = fc.record({
  file: fc.constantFrom(...Object.values(plain)),
  edits: fc.array(fc.tuple(place, fc.nat(255)), { minLength: 1, maxLength: 4 }),
  gap: fc.tuple(place, fc.constantFrom(0, 0, 0, 1, 30)),
});

await holds(
  t,
  'a damaged file never ends the process, and is taken only if libjpeg finds all its pixels',
  damage,
  async ({ file, edits, gap: [from, length] }) => {
    const damaged = Buffer.concat([file.subarray(0, from), file.subarray(from + length)]);
    for (const [at, byte] of edits) damaged[at % damaged.length] = byte;
    const image = await openJpeg(damaged, async () => handedOver);
    if (image.width * image.height > 1e6 || !(await image.read())) return;
    await sharp(damaged, { failOn: 'warning' })
      .raw()
      .toBuffer()
      .catch(({ message }) => assert.doesNotMatch(message, /premature|bad Huffman/i));
  },
  RUNS,
);
