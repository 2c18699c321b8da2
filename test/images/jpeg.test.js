// JPEGs: two decoders that agree, and no lost data.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import sharp from 'sharp';
import t from 'tap';
import { openImage } from '../../dist/images/decode.js';
import { openJpeg } from '../../dist/images/jpeg.js';
import { openWithSharp } from '../../dist/images/sharp.js';
import { holds, near, refuses } from '../support/checks.js';
import { lumaOf, scene, sharpOf } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { cosine, squaredDistance } from '../support/numbers.js';

/** FUZZ_RUNS=1000000 makes a long search of it. */
const RUNS = Number(process.env.FUZZ_RUNS ?? 1500);

const model = await smallModel();

/** Undefined where the file is left to sharp. */
const byTurbo = async (file) => (await openJpeg(file, async () => ({ read() {} }))).read();
const bySharp = async (file) => (await openWithSharp(file)).read();

const start = (width = 77, height = 53) => sharpOf(scene(1, width, height));
const plain = {
  '4:2:0': await start().jpeg().toBuffer(),
  '4:4:4': await start().jpeg({ quality: 95, chromaSubsampling: '4:4:4' }).toBuffer(),
  grey: await start().toColourspace('b-w').jpeg().toBuffer(),
  progressive: await start().jpeg({ progressive: true }).toBuffer(),
  'standard codes': await start(32, 16).jpeg({ optimiseCoding: false }).toBuffer(),
  'upright by EXIF': await start(17, 33)
    .withExif({ IFD0: { Make: 'x' } })
    .jpeg()
    .toBuffer(),
};
plain['bytes after the end'] = Buffer.concat([plain.grey, Buffer.from('trailer')]);

t.test('plain files give the same pixels and features from either decoder', async (t) => {
  const grey = (raster) =>
    raster.channels === 3 ? lumaOf(raster).data.map((value) => 255 * value) : raster.data;
  for (const [name, file] of Object.entries(plain)) {
    const [found, wanted] = [await byTurbo(file), await bySharp(file)];
    const error = Math.sqrt(squaredDistance(grey(found), grey(wanted)) / grey(wanted).length);
    // The binding uses libjpeg's fast transform, and sharp its exact one.
    near(t, error, 0, 1.5, `${name}, in grey levels`);
    near(t, cosine(await model.encode(file), await model.encode(wanted)), 1, 1e-3, 'features');
  }
});

t.test('other files are left to sharp', async (t) => {
  const files = {
    turned: start().withMetadata({ orientation: 3 }).jpeg(),
    'with a profile': start().withIccProfile('p3').jpeg(),
    CMYK: start().toColourspace('cmyk').jpeg(),
  };
  for (const [name, pipeline] of Object.entries(files)) {
    t.equal(await byTurbo(await pipeline.toBuffer()), undefined, name);
  }
});

const placeOf = (file, marker) => file.indexOf(Buffer.of(0xff, marker));
const spliced = (file, at, count, ...bytes) =>
  Buffer.concat([file.subarray(0, at), Buffer.from(bytes), file.subarray(at + count)]);

/** Each makes libjpeg warn, and loses nothing. */
const SLIPS = {
  none: (file) => file,
  'stray bytes': (file) => spliced(file, placeOf(file, 0xda), 0, 1, 2, 3),
  'an odd scan header': (file) => {
    const scan = placeOf(file, 0xda);
    const isProgressive = placeOf(file, 0xc2) > 0;
    return isProgressive ? file : spliced(file, scan + file.readUInt16BE(scan + 2), 1, 0);
  },
  'an unknown JFIF version': (file) =>
    spliced(file, 2, 0, 0xff, 0xe0, 0, 16, ...Buffer.from('JFIF\0'), 2, 1, 0, 0, 1, 0, 1, 0, 0),
};

t.test('a harmless slip is forgiven, and hides no lost data', async (t) => {
  const files = {
    ...Object.fromEntries(Object.entries(plain).slice(0, 4)),
    'with a profile': await start().withIccProfile('p3').jpeg().toBuffer(),
    photo: await start(640, 480).jpeg().toBuffer(),
  };
  for (const [kind, file] of Object.entries(files)) {
    const wanted = await model.encode(file);
    const data = file.length - placeOf(file, 0xda);
    const losses = /profile|photo/.test(kind) ? [data >> 1] : [4, 40, data >> 1];
    for (const [slip, make] of Object.entries(SLIPS)) {
      const odd = make(file);
      near(t, await model.encode(odd), wanted, 0, `${kind} with ${slip}`);
      await refuses(t, model.encode(odd.subarray(0, -8)), 'IMAGE_CORRUPT');
      for (const lost of losses) {
        await refuses(t, model.encode(spliced(odd, odd.length - 2 - lost, lost)), 'IMAGE_CORRUPT');
      }
    }
    const padded = spliced(file, file.length - 2, 0, ...Array(40).fill(7));
    near(t, cosine(await model.encode(padded), wanted), 1, 1e-3, `${kind} with padding at its end`);
  }
});

t.test('12 bits and lossless coding are unsupported, and not damaged', async (t) => {
  const frame = placeOf(plain.grey, 0xc0);
  await refuses(t, model.encode(spliced(plain.grey, frame + 4, 1, 12)), 'IMAGE_UNSUPPORTED');
  await refuses(t, model.encode(spliced(plain.grey, frame + 1, 1, 0xc3)), 'IMAGE_UNSUPPORTED');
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
    const damaged = spliced(file, from, length);
    for (const [at, byte] of edits) damaged[at % damaged.length] = byte;
    const read = async () =>
      (await openImage(damaged, { maxPixels: 1e6, maxFileBytes: 1e6 })).read();
    if (!(await read().catch(({ code }) => assert.match(code, /^IMAGE_/)))) return;
    await sharp(damaged, { failOn: 'warning' })
      .raw()
      .toBuffer()
      .catch(({ message }) => assert.doesNotMatch(message, /premature|bad Huffman/i));
  },
  RUNS,
);
