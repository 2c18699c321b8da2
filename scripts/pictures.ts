// Draws the manual's pictures, from generated images.
//
//   npm run pictures              writes docs/pictures/
//   npm run pictures -- FOLDER    writes only the sample images that the guides' commands read

import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeArrayBuffer } from 'geotiff';
import { type Box, duplicates, type Model, train } from 'hyperfeatures';
import sharp, { type OverlayOptions, type Sharp } from 'sharp';
import { EDITS, edited } from '../bench/data/edits.ts';
import { generateSurface } from '../bench/data/flaws.ts';
import { generateImage } from '../bench/data/generate.ts';
import type { Size } from '../bench/data/images.ts';
import { range } from '../dist/base/matrix.js';
import { writeCells } from '../examples/cells.ts';
import { writeMotifs } from '../examples/motifs.ts';
import { randomFrom } from '../examples/random.ts';
import { FAULTS, writeTrays } from '../examples/trays.ts';

const PICTURES = fileURLToPath(new URL('../docs/pictures/', import.meta.url));

const MOTIFS = ['crossed', 'leaning', 'reclining'];
const MOTIFS_PER_CLASS = { train: 100, test: 30 };
const MOTIF_SIDE = 192;
const MOTIF: Size = { width: MOTIF_SIDE, height: MOTIF_SIDE };
const PHOTOS = 300;
const WELLS = 40;
const TILES = { classes: 12, counts: { train: 4, test: 10 } };
const TILE: Size = { width: 128, height: 128 };

/** The motifs have only four kinds of fragment, so few words at level 0 suit them best. */
const MOTIF_WORDS = [32, 96];

/** The training images to which `labels.csv` gives a wrong label. */
const WRONG_LABELS: Record<string, string> = {
  'train/crossed/7.png': 'leaning',
  'train/leaning/21.png': 'reclining',
  'train/reclining/40.png': 'crossed',
};

/** The edits of `photos/0.jpg`, by the names of their files. */
const COPIES = { cropped: 'cropped by 15%', padded: 'padded', turned: 'turned by 5°' };
/** Those of `photos/7.jpg`, in `uploads/`. */
const UPLOADS = { a: 'inset in a page', b: 'cropped to a quarter', c: 'captioned', d: 'mirrored' };

/** Each channel's darkest and brightest value. Only the second channel shows the class. */
const WELL_RANGES = [
  [150, 1000],
  [200, 1300],
  [170, 4000],
  [100, 600],
];

// The sample images. Paths are relative to the working directory.

const writeList = (file: string, lines: string[]) => writeFile(file, `${lines.join('\n')}\n`);

async function writeClasses(): Promise<void> {
  await writeMotifs('train', MOTIFS_PER_CLASS.train);
  await writeMotifs('test', MOTIFS_PER_CLASS.test);
  const lines = MOTIFS.flatMap((label) =>
    range(MOTIFS_PER_CLASS.train).map((index) => {
      const file = `train/${label}/${index}.png`;
      return `${file},${WRONG_LABELS[file] ?? label}`;
    }),
  );
  await writeList('labels.csv', ['path,label', ...lines]);

  await mkdir('new', { recursive: true });
  const [width, height] = [MOTIF_SIDE, MOTIF_SIDE];
  await sharp('test/leaning/0.png').toFile('new/a.png');
  await sharp('photos/1.jpg').resize(width, height).toFile('new/b.png');
  await sharp({ create: { width, height, channels: 3, background: 'black' } }).toFile('new/c.png');
}

async function writePhotos(): Promise<void> {
  await mkdir('photos', { recursive: true });
  for (const seed of range(PHOTOS)) await generateImage(`photos/${seed}.jpg`, seed);
  for (const [name, edit] of Object.entries(COPIES)) {
    await writeFile(`photos/0-${name}.jpg`, await edited('photos/0.jpg', EDITS[edit]));
  }
  await mkdir('uploads', { recursive: true });
  for (const [name, edit] of Object.entries(UPLOADS)) {
    await writeFile(`uploads/${name}.jpg`, await edited('photos/7.jpg', EDITS[edit]));
  }
  await writeFile('query.jpg', await edited('photos/0.jpg', EDITS['quality 40']));
}

/** Surfaces with no flaw to three flaws each, and lists of their boxes and of their labels. */
async function writeSurfaces(name: string, size: Size, counts: { train: number; test: number }) {
  let seed = 0;
  for (const [part, count] of Object.entries(counts)) {
    await mkdir(`${name}/${part}`, { recursive: true });
    const boxLines = ['path,label,xmin,ymin,xmax,ymax'];
    const labelLines = ['path,labels'];
    for (const index of range(count)) {
      const file = `${part}/${index}.png`;
      const options = { ...size, texture: `photos/${seed}.jpg`, flaws: index % 4, depth: 8 };
      const { image, boxes } = await generateSurface({ ...options, seed: seed++ });
      await sharp(image.data, { raw: { ...size, channels: 1 } })
        .toColourspace('grey16')
        .toFile(`${name}/${file}`);
      const lineOf = ({ label, xmin, ymin, xmax, ymax }: Box) =>
        [file, label, xmin, ymin, xmax, ymax].join();
      boxLines.push(...(boxes.length > 0 ? boxes.map(lineOf) : [`${file},,,,,`]));
      labelLines.push(`${file},${[...new Set(boxes.map(({ label }) => label))].join(';')}`);
    }
    await writeList(`${name}/${part}.csv`, boxLines);
    await writeList(`${name}/${part}-labels.csv`, labelLines);
  }
}

/** A well's channels, as 8-bit planes. In odd wells, the second channel has striped discs. */
const wellPlanes = (index: number) =>
  Promise.all(
    WELL_RANGES.map((_, channel) => {
      const hasDiscs = channel === 1 && index % 2 === 1;
      const photo = `photos/${WELL_RANGES.length * index + channel}.jpg`;
      return sharp(hasDiscs ? `train/crossed/${index}.png` : photo)
        .resize(MOTIF_SIDE, MOTIF_SIDE)
        .greyscale()
        .raw()
        .toBuffer();
    }),
  );

/** TIFFs of four 12-bit channels. */
async function writeWells(): Promise<void> {
  const count = WELL_RANGES.length;
  for (const index of range(WELLS)) {
    const planes = await wellPlanes(index);
    const samples = new Uint16Array(count * MOTIF_SIDE ** 2).map((_, at) => {
      const [low, high] = WELL_RANGES[at % count];
      return low + ((high - low) * planes[at % count][Math.floor(at / count)]) / 255;
    });
    const tags = { ...MOTIF, PhotometricInterpretation: 1 };
    const folder = `wells/${index % 2 === 1 ? 'treated' : 'control'}`;
    await mkdir(folder, { recursive: true });
    await writeFile(`${folder}/${index}.tif`, new Uint8Array(writeArrayBuffer(samples, tags)));
  }
}

/** Each class is one picture's surface, cut out at any place and angle. */
async function writeTiles(): Promise<void> {
  const random = randomFrom(2);
  for (const [part, count] of Object.entries(TILES.counts)) {
    for (const surface of range(TILES.classes)) {
      await mkdir(`tiles/${part}/surface${surface}`, { recursive: true });
      for (const index of range(count)) {
        const { data, info } = await sharp(`photos/${surface}.jpg`)
          .greyscale()
          .rotate(360 * random())
          .toBuffer({ resolveWithObject: true });
        const [left, top] = [info.width, info.height].map((side) =>
          Math.round((side - TILE.width) / 2 + 40 * (random() - 0.5)),
        );
        await sharp(data)
          .extract({ left, top, ...TILE })
          .toFile(`tiles/${part}/surface${surface}/${index}.png`);
      }
    }
  }
}

async function writeSamples(): Promise<void> {
  await writePhotos();
  await writeClasses();
  await writeSurfaces('plates', { width: 1024, height: 768 }, { train: 40, test: 20 });
  await writeSurfaces('parts', { width: 320, height: 240 }, { train: 160, test: 60 });
  await writeWells();
  await writeTiles();
  await writeTrays('trays', { train: 200, test: 20 });
  await writeCells('cells', { train: 4, test: 4 }, 256);
}

// The pictures.

interface Panel {
  image: Sharp;
  /** Its lines. */
  caption: string[];
}

/** In pixels. */
const GAP = 10;
const LINE = 18;

const LEVEL_COLOURS = ['#0072b2', '#d55e00', '#009e73'];

/** Writes panels of one size in a row, each above its caption. */
async function writeRow(name: string, { width, height }: Size, panels: Panel[]): Promise<void> {
  const lines = Math.max(...panels.map(({ caption }) => caption.length));
  const whole = {
    width: GAP + panels.length * (width + GAP),
    height: 2 * GAP + height + lines * LINE,
  };
  const layers: OverlayOptions[] = [];
  const texts: string[] = [];
  for (const [index, { image, caption }] of panels.entries()) {
    const left = GAP + index * (width + GAP);
    const fitted = image.resize({
      width,
      height,
      fit: 'contain',
      position: 'left',
      background: 'white',
    });
    layers.push({ input: await fitted.png().toBuffer(), left, top: GAP });
    for (const [line, text] of caption.entries()) {
      texts.push(`<text x="${left}" y="${GAP + height + (line + 1) * LINE}">${text}</text>`);
    }
  }
  const page = `<svg width="${whole.width}" height="${whole.height}" font-family="DejaVu Sans, sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>${texts.join('')}</svg>`;
  await sharp(Buffer.from(page))
    .composite(layers)
    .jpeg({ quality: 78, mozjpeg: true })
    .toFile(path.join(PICTURES, `${name}.jpg`));
}

const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

/** The surfaces use little of their 16 bits, so they are stretched for the eye. */
const stretched = async (file: string | Buffer) =>
  sharp(await sharp(file).normalise({ lower: 0, upper: 100 }).png().toBuffer());

async function drawClassification(model: Model): Promise<void> {
  async function panelOf(file: string): Promise<Panel> {
    const { label = '', probabilities = {}, isFamiliar } = await model.predict(file);
    const answer = `${label}, ${percent(probabilities[label])}`;
    return { image: sharp(file), caption: [file, answer, isFamiliar ? 'familiar' : 'unfamiliar'] };
  }
  const draw = async (name: string, files: string[]) =>
    writeRow(name, MOTIF, await Promise.all(files.map(panelOf)));
  await draw(
    'classes',
    MOTIFS.map((label) => `test/${label}/0.png`),
  );
  await draw('unfamiliar', ['new/a.png', 'new/b.png', 'new/c.png']);
}

async function drawTurns(): Promise<void> {
  const model = await train('tiles/train/', { task: 'classify' });
  const panels = await Array.fromAsync(range(5), async (index) => {
    const file = `tiles/test/surface3/${index}.png`;
    const { label = '' } = await model.predict(file);
    return { image: sharp(file), caption: [label] };
  });
  await writeRow('turns', TILE, panels);
}

async function drawSuspects(encoder: Model): Promise<void> {
  const { crossValidation } = await train('labels.csv', { encoder, folds: 5 });
  const panels = crossValidation?.suspectLabels.slice(0, 4).map(({ input, label, predicted }) => ({
    image: sharp(input),
    caption: [input, `labelled ${label}`, `predicted ${predicted}`],
  }));
  await writeRow('suspects', MOTIF, panels ?? []);
}

/** A bar for each number of the vector, in a colour for each level. */
async function drawVector(): Promise<void> {
  const model = await train('photos/');
  const vector = await model.encode('photos/0.jpg');
  const top = Math.max(...vector);
  const bars = model.inspect().levels.flatMap(({ columns: [start, end] }, level) =>
    Array.from(vector.subarray(start, end), (value, at) => {
      const line = `M${start + at + 0.5} 300v${(-300 * value) / top}`;
      return `<path d="${line}" stroke="${LEVEL_COLOURS[level]}"/>`;
    }),
  );
  const chart = `<svg width="${vector.length}" height="300">${bars.join('')}</svg>`;
  await writeRow('vector', { width: 420, height: 210 }, [
    { image: sharp('photos/0.jpg'), caption: ['photos/0.jpg'] },
    { image: sharp(Buffer.from(chart)), caption: [`its ${vector.length} numbers`] },
  ]);
}

async function drawCopies(): Promise<void> {
  const { groups } = await duplicates(['photos/7.jpg', 'uploads/'], { cache: false });
  const [{ paths, images }] = groups;
  const panels = paths.map((file, index) => ({
    image: sharp(file),
    caption: [file, index === 0 ? 'best copy' : images[index].edits.join(', ')],
  }));
  await writeRow('copies', { width: 168, height: 126 }, panels);
}

async function drawOverlay(name: string, file: string, overlay: Buffer): Promise<void> {
  await writeRow(name, { width: 420, height: 315 }, [
    { image: await stretched(file), caption: [`${file}, with its contrast stretched`] },
    { image: sharp(overlay), caption: ['its overlay'] },
  ]);
}

async function drawRegions(): Promise<void> {
  const model = await train('plates/train.csv', { task: 'regions' });
  const file = 'plates/test/3.png';
  await drawOverlay('regions', file, await model.overlay(file, await model.predict(file)));
}

async function drawCloud(): Promise<void> {
  const model = await train('parts/train.csv', { task: 'cloud', classes: ['scratch'] });
  const file = 'parts/test/3.png';
  const prediction = await model.predict(file, { parts: true });
  await drawOverlay('cloud', file, await model.overlay(file, prediction));
}

async function drawAnomalies(): Promise<void> {
  const model = await train('trays/train/', { task: 'anomaly' });
  const panels = await Array.fromAsync(['good', ...FAULTS], async (label) => {
    const file = `trays/test/${label}/0.jpg`;
    return { image: sharp(await model.overlay(file, await model.predict(file))), caption: [file] };
  });
  await writeRow('anomalies', { width: 240, height: 240 }, panels);
}

async function drawSegments(): Promise<void> {
  const model = await train('cells/train.csv', { task: 'segment', palette: 'cells/palette.csv' });
  const file = 'cells/test/0.png';
  const prediction = await model.predict(file);
  await writeRow('segments', { width: 320, height: 320 }, [
    { image: sharp(file), caption: [file] },
    { image: sharp(await model.mask(prediction)), caption: ['its mask'] },
    { image: sharp(await model.overlay(file, prediction)), caption: ['its overlay'] },
  ]);
}

async function drawChannels(): Promise<void> {
  const planes = await wellPlanes(1);
  const panels = planes.map((plane, channel) => ({
    image: sharp(plane, { raw: { ...MOTIF, channels: 1 } }),
    caption: [`channel ${channel + 1}`],
  }));
  await writeRow('channels', MOTIF, panels);
}

const [kept] = process.argv.slice(2);
// npm runs scripts in the package's folder, and says where it was called from.
const folder = kept
  ? path.resolve(process.env.INIT_CWD ?? '', kept)
  : await mkdtemp(path.join(tmpdir(), 'hyperfeatures-pictures-'));
await mkdir(folder, { recursive: true });
process.chdir(folder);
await writeSamples();
if (!kept) {
  await mkdir(PICTURES, { recursive: true });
  const classifier = await train('train/', { task: 'classify', words: MOTIF_WORDS });
  await drawClassification(classifier);
  await drawSuspects(classifier);
  await drawTurns();
  await drawVector();
  await drawCopies();
  await drawRegions();
  await drawCloud();
  await drawAnomalies();
  await drawSegments();
  await drawChannels();
  process.chdir(PICTURES);
  await rm(folder, { recursive: true });
}
