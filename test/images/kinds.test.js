// The same picture, stored in any way, gives the same working image.

import t from 'tap';
import { near } from '../support/checks.js';
import { greyOf } from '../support/decoding.js';
import { draw, lumaOf, pixelAt, repaint, scene, sharpOf } from '../support/images.js';
import { smallModel } from '../support/models.js';
import { cosine, norm, Random, squaredDistance, times } from '../support/numbers.js';
import { bmp, netpbm, png, tiff } from '../support/writers.js';

// An odd width gives BMP rows their padding.
const colour = scene(1, 94, 72);
const grey = repaint(colour, ([, green]) => green);

const scaled = (picture, white, Samples) =>
  repaint(picture, (pixel) => pixel.map((value) => (value * white) / 255), Samples);
const deep = (picture, white = 65535) => scaled(picture, white, Uint16Array);
const floats = (picture, white = 1) => scaled(picture, white, Float32Array);

const rootMeanSquare = (a, b) => Math.sqrt(squaredDistance(a.data, b.data) / b.data.length);

t.test('lossless files', async (t) => {
  for (const [name, picture, wanted] of [
    ['colour', colour, lumaOf(colour)],
    ['grey', grey, floats(grey)],
  ]) {
    const files = {
      PNG: png(picture),
      '16-bit PNG': png(deep(picture)),
      TIFF: tiff(picture),
      '16-bit TIFF': tiff(deep(picture)),
      'float TIFF': tiff(floats(picture)),
      'float TIFF up to 255': tiff(floats(picture, 255)),
      'tiled LZW TIFF': await sharpOf(picture).tiff({ compression: 'lzw', tile: true }).toBuffer(),
      WebP: await sharpOf(picture).webp({ lossless: true }).toBuffer(),
      Netpbm: netpbm(picture),
      'plain Netpbm': netpbm(picture, { plain: true }),
      '16-bit Netpbm': netpbm(deep(picture), { largest: 65535 }),
    };
    for (const [format, file] of Object.entries(files)) {
      near(t, await greyOf(file), wanted, 1e-6, `${name} ${format}`);
    }
  }
  for (const options of [{}, { topDown: true }, { bits: 32 }]) {
    const found = await greyOf(bmp(colour, options));
    near(t, found, lumaOf(colour), 1e-6, `BMP ${JSON.stringify(options)}`);
  }
  const palette = times(256, (index) => [index, 255 - index, (7 * index) % 256]);
  const indexed = lumaOf(repaint(grey, ([index]) => palette[index]));
  near(t, await greyOf(png(grey, palette)), indexed, 1e-6, 'palette PNG');
});

t.test('lossy files, and other colour spaces', async (t) => {
  const model = await smallModel();
  const features = await model.encode(colour);
  const best = { quality: 100, chromaSubsampling: '4:4:4' };
  const start = () => sharpOf(colour);
  const files = {
    JPEG: [start().jpeg({ quality: 95 }), 0.01],
    'progressive JPEG': [start().jpeg({ quality: 95, progressive: true }), 0.01],
    WebP: [start().webp({ quality: 95 }), 0.01],
    AVIF: [start().avif({ quality: 90, effort: 0 }), 0.01],
    GIF: [start().gif(), 0.02],
    'PNG in Display P3': [start().withIccProfile('p3').png(), 0.002],
    '16-bit PNG in Display P3': [start().toColourspace('rgb16').withIccProfile('p3').png(), 0.002],
    'TIFF in Display P3': [start().withIccProfile('p3').tiff({ compression: 'none' }), 0.002],
    'JPEG in a TIFF': [start().tiff({ quality: 95 }), 0.01],
    'CMYK JPEG': [start().withIccProfile('cmyk').toColourspace('cmyk').jpeg(best), 0.04],
    'CMYK TIFF': [start().toColourspace('cmyk').tiff({ compression: 'lzw' }), 0.04],
  };
  for (const [name, [pipeline, loss]] of Object.entries(files)) {
    const file = await pipeline.toBuffer();
    near(t, rootMeanSquare(await greyOf(file), lumaOf(colour)), 0, loss, name);
    near(t, cosine(await model.encode(file), features), 1, 0.01, 'and its features');
  }
});

t.test('12 bits in a 16-bit file', async (t) => {
  for (const write of [png, tiff]) {
    near(t, await greyOf(write(deep(grey, 4095))), floats(grey), 3e-4, `${write.name} contrast`);
  }
  const random = new Random(1);
  const flat = draw(64, 48, () => 2000 + random.below(4), Uint16Array);
  const level = Array(64 * 48).fill(2000 / 4095);
  near(t, await greyOf(png(flat)), level, 1e-3, "a flat image's noise stays small");
});

t.test('transparency is composited on white', async (t) => {
  const opacity = (x) => [0, 255, 102][Math.floor(x / 32)];
  const withAlpha = (picture) => repaint(picture, (pixel, x) => [...pixel, opacity(x)]);
  const onWhite = (plane) => repaint(plane, ([value], x) => 1 - ((1 - value) * opacity(x)) / 255);
  const webp = await sharpOf(withAlpha(colour)).webp({ lossless: true }).toBuffer();
  for (const [name, file, plane] of [
    ['RGBA', png(withAlpha(colour)), lumaOf(colour)],
    ['16-bit RGBA', png(deep(withAlpha(colour))), lumaOf(colour)],
    ['grey and alpha', png(withAlpha(grey)), floats(grey)],
    ['16-bit grey and alpha', png(deep(withAlpha(grey))), floats(grey)],
    ['WebP', webp, lumaOf(colour)],
  ]) {
    near(t, await greyOf(file), onWhite(plane), 1e-6, name);
  }
  const cleared = repaint(withAlpha(colour), (pixel) => (pixel[3] === 0 ? [0, 0, 0, 0] : pixel));
  const reduce = (picture) => greyOf(png(picture), { bounds: [20, 20] });
  near(t, await reduce(cleared), await reduce(withAlpha(colour)), 0, 'hidden colours do not bleed');
});

t.test('EXIF orientation', async (t) => {
  const { width, height } = colour;
  const [right, bottom] = [width - 1, height - 1];
  // Where each orientation shows the stored pixel (x, y).
  const SHOWN_AT = [
    (x, y) => [x, y],
    (x, y) => [right - x, y],
    (x, y) => [right - x, bottom - y],
    (x, y) => [x, bottom - y],
    (x, y) => [y, x],
    (x, y) => [right - y, x],
    (x, y) => [right - y, bottom - x],
    (x, y) => [y, bottom - x],
  ];
  for (const [index, shownAt] of SHOWN_AT.entries()) {
    const size = index < 4 ? [width, height] : [height, width];
    const stored = draw(...size, (x, y) => pixelAt(colour, ...shownAt(x, y)), Uint8Array);
    const tagged = sharpOf(stored).withMetadata({ orientation: index + 1 });
    const file = await tagged.jpeg({ quality: 98 }).toBuffer();
    // At the smaller size the decoder reduces the image as it turns it.
    for (const bounds of [
      [320, 240],
      [24, 24],
    ]) {
      const found = await greyOf(file, { bounds });
      const wanted = await greyOf(colour, { bounds });
      t.equal(found.cols, wanted.cols, `orientation ${index + 1} within ${bounds.join('x')}`);
      near(t, rootMeanSquare(found, wanted), 0, 0.02, 'is upright');
    }
  }
});

t.test('an image is scaled down to fit, and never up', async (t) => {
  for (const [width, height, wanted] of [
    [640, 480, '320x240'],
    [480, 640, '240x320'],
    [1000, 250, '320x80'],
    [500, 500, '240x240'],
    [100, 30, '100x30'],
  ]) {
    const data = new Uint8Array(width * height);
    const { cols, rows } = await greyOf(png({ data, width, height, channels: 1 }));
    t.equal(`${cols}x${rows}`, wanted, `${width}x${height}`);
  }
});

t.test('a large image looks alike whether or not its decoder reduces it', async (t) => {
  const large = scene(2, 400, 300);
  const large12 = deep(
    repaint(large, ([, green]) => green),
    4095,
  );
  const reduce = (source) => greyOf(source, { bounds: [80, 60] });
  for (const [name, file, pixels] of [
    ['PNG', png(large), large],
    ['JPEG', await sharpOf(large).jpeg({ quality: 95 }).toBuffer(), large],
    ['12-bit PNG', png(large12), large12],
    ['float TIFF', tiff(floats(large)), large],
  ]) {
    const [found, wanted] = [await reduce(file), await reduce(pixels)];
    near(t, rootMeanSquare(found, wanted), 0, 0.015, name);
    near(t, norm(found.data) / norm(wanted.data), 1, 0.005, 'and is as bright');
  }
});

t.test('a strip that would be too thin keeps the area of the bounds', async (t) => {
  for (const [width, height, wanted] of [
    [320, 9600, '51x1518'],
    [50_000, 20, '40000x16'],
    [2000, 16, '2000x16'],
    [320, 6400, '16x320'],
  ]) {
    const data = new Uint8Array(width * height);
    const { cols, rows } = await greyOf(png({ data, width, height, channels: 1 }), { patch: 16 });
    t.equal(`${cols}x${rows}`, wanted, `${width}x${height}`);
  }
});
