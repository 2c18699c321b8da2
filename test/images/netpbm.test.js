import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { HyperfeaturesError } from 'hyperfeatures';
import t from 'tap';
import { holds, largestGap, near, refuses } from '../support/checks.js';
import { greyOf } from '../support/decoding.js';
import { draw } from '../support/images.js';
import { Random } from '../support/numbers.js';
import { netpbm } from '../support/writers.js';

const read = (text) => greyOf(Buffer.from(text, 'latin1'));

t.test('files by hand', async (t) => {
  near(t, await read('P1 3 2\n101\n0 1 0'), [0, 1, 0, 1, 0, 1], 0, 'in a bitmap 1 is black');
  const twoLines = [0, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1];
  near(t, await read('P4 9 2\n\x80\x80\x01\x00'), twoLines, 0, 'raw lines are padded to bytes');
  near(t, await read('P2#a\r2 # 9\r\n1\t5 1 5'), [0.2, 1], 1e-6, 'comments and white space');
  near(t, await read('P5 2 1 255\n\n#'), [10 / 255, 35 / 255], 1e-6, 'samples that look like them');
  await refuses(t, read('P5 0 1 255\n'), 'IMAGE_CORRUPT', /0x1/);
  await refuses(t, read('P5 1 1 65536\n\0\0'), 'IMAGE_CORRUPT', /65536/);
  await refuses(t, read('P2 2 1 255\n1 x'), 'IMAGE_CORRUPT', /no number/);
});

t.test('a dark 16-bit file keeps the white that it states', async (t) => {
  near(t, await read('P2 2 1 1000\n0 50'), [0, 0.05], 1e-4);
});

const side = fc.integer({ min: 1, max: 12 });
const files = fc
  .record({
    width: side,
    height: side,
    channels: fc.constantFrom(1, 3),
    plain: fc.boolean(),
    largest: fc.constantFrom(1, 15, 255, 256, 1023, 65535),
    seed: fc.nat(),
  })
  .map(({ width, height, channels, seed, ...options }) => {
    const { largest } = options;
    const random = new Random(seed);
    const plane = draw(width, height, (x, y) => (x + y ? random.below(largest + 1) : largest));
    const shade = (x, y) => Array(channels).fill(plane.data[y * width + x]);
    const picture = draw(width, height, shade, largest > 255 ? Uint16Array : Uint8Array);
    return { file: netpbm(picture, options), wanted: plane.data.map((value) => value / largest) };
  });

await holds(t, 'any valid file is read', files, async ({ file, wanted }) => {
  assert.ok(largestGap(await greyOf(file), wanted) < 1e-4);
});

const edit = fc.tuple(
  fc.nat(40),
  fc.oneof(fc.constantFrom(...Buffer.from('019 #\n-')), fc.nat(255)),
);

await holds(
  t,
  'a damaged file gives grey levels, or a coded error',
  fc.tuple(files, fc.array(edit, { minLength: 1, maxLength: 4 }), fc.nat(6)),
  async ([{ file }, edits, lost]) => {
    const damaged = Buffer.from(file.subarray(0, file.length - lost));
    for (const [at, byte] of edits) damaged[at % damaged.length] = byte;
    await greyOf(damaged).then(
      ({ data }) => assert.ok(data.every((value) => value >= 0 && value <= 1 + 1e-6)),
      (error) => {
        assert.ok(error instanceof HyperfeaturesError, error);
        // A bare "damaged" wraps an error that the parser did not mean to throw.
        assert.doesNotMatch(error.message, /The image is damaged/);
      },
    );
  },
  1000,
);
