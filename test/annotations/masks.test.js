// Masks and their palettes.

import { writeFileSync } from 'node:fs';
import t from 'tap';
import { readMask } from '../../dist/datasets/annotations/mask.js';
import { readPalette } from '../../dist/datasets/annotations/palette.js';
import { refuses } from '../support/checks.js';
import { draw, scene, sharpOf } from '../support/images.js';
import { folderOf } from '../support/models.js';
import { times } from '../support/numbers.js';
import { bmp, png } from '../support/writers.js';

const SIZE = { width: 4, height: 2 };
const LIMITS = { maxPixels: 1e6, maxFileBytes: 1e6 };

/** One value in each column. */
const columns = (values, Samples = Uint8Array) => draw(4, 2, (x) => values[x], Samples);

async function labelsOf(source, palette) {
  const mask = await readMask(source, SIZE, { palette }, LIMITS);
  return times(4, (x) => mask.nameOf(mask.valueAt(x, 1)) ?? '-').join(' ');
}

const COLOURS = [
  [0, 0, 0],
  [128, 0, 0],
  [7, 7, 7],
  [0, 128, 255],
];

t.test('the same colours in any file', async (t) => {
  const palette = [
    { label: 'void', colour: 0 },
    { label: 'cow', colour: 0x800000 },
    { label: 'ash', colour: 0x070707 },
  ];
  const picture = columns(COLOURS);
  const hidden = columns(COLOURS.map((colour, x) => (x ? [...colour, 255] : [9, 200, 9, 0])));
  for (const [name, source] of Object.entries({
    pixels: picture,
    PNG: png(picture),
    BMP: bmp(picture),
    indexed: png(columns([3, 2, 1, 0]), COLOURS.toReversed()),
    '16 bits': png(
      columns(
        COLOURS.map((colour) => colour.map((value) => 257 * value)),
        Uint16Array,
      ),
    ),
    'a transparent background': png(hidden),
    'indexed and transparent': await sharpOf(hidden).png({ palette: true, dither: 0 }).toBuffer(),
  })) {
    t.equal(await labelsOf(source, palette), 'void cow ash -', name);
    t.equal(await labelsOf(source), '- #800000 7 #0080ff', 'and without a palette');
  }
});

t.test('strokes on a transparent layer', async (t) => {
  const layer = (colour) =>
    png(draw(4, 2, (x) => (x === 1 ? [...colour, 255] : [9, 9, 9, 0]), Uint8Array));
  const palette = (black, red) => [
    { label: black, colour: 0 },
    { label: red, colour: 0xff0000 },
  ];
  t.equal(
    await labelsOf(layer([255, 0, 0]), palette('void', 'background')),
    'void background void void',
  );
  for (const named of [undefined, palette('background', 'cell')]) {
    await refuses(t, labelsOf(layer([0, 0, 0]), named), 'INVALID_ANNOTATION', /black paint/);
  }
  t.equal(await labelsOf(layer([0, 0, 0]), palette('void', 'cell')), 'void void void void');
});

t.test('indices and grey values', async (t) => {
  const byIndex = (values) => ['void', 'a', 'b'].map((label, at) => ({ label, index: values[at] }));
  const indices = columns([255, 1, 2, 0]);
  t.equal(await labelsOf(png(indices), byIndex([255, 1, 2])), 'void a b -');
  const allBlack = png(
    indices,
    times(256, () => [0, 0, 0]),
  );
  const before = Buffer.from(allBlack);
  t.equal(await labelsOf(allBlack, byIndex([255, 1, 2])), 'void a b -', 'that share a colour');
  t.strictSame(allBlack, before, "the caller's bytes are left alone");
  const deep = png(columns([65535, 1, 300, 0], Uint16Array));
  t.equal(await labelsOf(deep, byIndex([65535, 1, 300])), 'void a b -', '16 bits');
});

t.test('masks that cannot be used', async (t) => {
  for (const [source, message] of [
    [
      await sharpOf(draw(96, 48, (x) => COLOURS[x >> 5 ? 1 + 2 * (x >> 6) : 0], Uint8Array))
        .jpeg()
        .toBuffer(),
      /several tones.*JPEG/,
    ],
    [
      await sharpOf(draw(96, 48, (x) => x >> 5, Uint8Array))
        .jpeg()
        .toBuffer(),
      /close to black.*JPEG/,
    ],
    [
      await sharpOf(scene(1, 96, 48))
        .jpeg()
        .toBuffer(),
      /several tones/,
    ],
    [png(draw(2, 4, () => 0, Uint8Array)), /is 2x4, and its image is 4x2/],
    [png(columns([0, 1, 2, 3]), COLOURS).subarray(0, 45), /cannot be used/],
    ['absent.png', /absent\.png cannot be used/],
  ]) {
    await refuses(t, labelsOf(source), 'INVALID_ANNOTATION', message);
  }
});

t.test('palette files', async (t) => {
  const file = folderOf(t)('palette.csv');
  const read = (content) => {
    writeFileSync(file, content);
    return readPalette(file);
  };
  const wanted = [{ label: '007', colour: 0x0080ff }];
  t.strictSame(await read('label,r,g,b\n007,0,128,255'), wanted);
  t.strictSame(await read('\ufeffID;Name;Red;Green;Blue\r\n4;007;0;128;255\r\n'), wanted);
  t.strictSame(await read('class,color\n007,#0080FF'), wanted);
  t.strictSame(await read('index,label\n3,cow'), [{ label: 'cow', index: 3 }]);
  const two = 'label,r,g,b\na,0,0,128\nb,0,128,128';
  for (const total of ['Total,0,128,256', 'Total:,,,']) {
    t.strictSame(await read(`${two}\n${total}`), await read(two), total);
  }
  t.equal((await read(`${two}\ntotal,9,9,9`)).length, 3, 'a class may be called total');
  for (const [content, message] of [
    ['label,index\na,1\nb,2\nTotal,3', /line 4: .*sum of the rows above/],
    ['label,r,g,b\ncow,0,0.5,0', /line 2: green is 0.5/],
    ['label,colour\ncow,red', /line 2: .*#00ff80/],
    ['label,index\ncow,1\ncar,1', /line 3: car has the colour that cow has/],
    ['label,note\ncow,x', /needs the columns/],
    ['label,index\n', /names no colour/],
  ]) {
    await refuses(t, read(content), 'INVALID_LIST', message);
  }
});
