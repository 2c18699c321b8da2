// Draws a prediction over its image.

import { invalid } from '../errors.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageTask } from '../images/stream.js';
import type { Patch } from '../model/explain.js';
import type { Prediction, ScoreMap } from '../model/prediction.js';
import { type Html, html } from './html.js';
import { type Picture, readPicture, sharpOf } from './pictures.js';

/** Okabe and Ito's colours, which the colour-blind can tell apart. Further classes reuse them. */
const COLOURS = ['#d55e00', '#0072b2', '#009e73', '#f0e442', '#cc79a7', '#56b4e9', '#e69f00'];

const colourOf = (index: number) => COLOURS[index % COLOURS.length];

const STRONGEST_TINT = 0.7;

/** For each pixel along an axis, the two sites around it and the second one's share. */
function blends(pixels: number, start: number, step: number, sites: number) {
  return Array.from({ length: pixels }, (_, pixel) => {
    const place = Math.max(0, Math.min((pixel + 0.5 - start) / step, sites - 1));
    const before = Math.floor(place);
    return { before, after: Math.ceil(place), share: place - before };
  });
}

/** Tints each pixel with its likeliest class's colour, as strongly as that class is likely. */
function tint({ data, width, height }: Picture, maps: ScoreMap[]): void {
  const [{ x, y, stepX, stepY, rows, cols }] = maps;
  const across = blends(width, x, stepX, cols);
  const colours = maps.map((_, index) => Buffer.from(colourOf(index).slice(1), 'hex'));
  const lines = maps.map(() => new Float32Array(cols));
  let at = 0;
  for (const down of blends(height, y, stepY, rows)) {
    for (const [index, map] of maps.entries()) {
      for (let col = 0; col < cols; col++) {
        const above = map.data[down.before * cols + col];
        lines[index][col] = above + down.share * (map.data[down.after * cols + col] - above);
      }
    }
    for (const { before, after, share } of across) {
      let [best, most] = [0, 0];
      for (let index = 0; index < lines.length; index++) {
        const value = lines[index][before] + share * (lines[index][after] - lines[index][before]);
        if (value > most) [best, most] = [index, value];
      }
      const strength = STRONGEST_TINT * Math.min(most, 1) ** 2;
      for (let channel = 0; channel < 3; channel++, at++) {
        data[at] += strength * (colours[best][channel] - data[at]);
      }
    }
  }
}

function legend(entries: { text: string; colour: string }[], size: number): Html[] {
  return entries.map(({ text, colour }, line) => {
    const y = (1.2 * line + 1.1) * size;
    return html`<rect x="${size / 3}" y="${y - 0.75 * size}" width="${0.8 * size}" height="${0.8 * size}" fill="${colour}" stroke="#fff"/>
<text x="${1.4 * size}" y="${y}" fill="#fff" stroke="#000" stroke-width="${size / 5}" paint-order="stroke">${text}</text>`;
  });
}

/** The likeliest cloud: its root in white, joined to the parts that it chose. */
function cloudShapes({ prediction: { clouds = [] } }: Overlay, stroke: number): Html | undefined {
  const [cloud] = clouds.toSorted((a, b) => b.probability - a.probability);
  if (!cloud) return undefined;
  const { root, parts } = cloud;
  const square = ({ x, y, side }: Patch, colour: string) =>
    html`<rect x="${x - side / 2}" y="${y - side / 2}" width="${side}" height="${side}" stroke="${colour}"/>`;
  const links = parts.map(
    (part) =>
      html`${square(part, '#0ff')}<path d="M${root.x} ${root.y}L${part.x} ${part.y}" stroke="#0ff"/>`,
  );
  return html`<g fill="none" stroke-width="${stroke}">${links}<g stroke-width="${2 * stroke}">${square(root, '#fff')}</g></g>`;
}

interface Overlay {
  limits: ImageLimits;
  classes: readonly string[];
  prediction: Prediction;
}

function captionsOf({ classes, prediction: { maps, label, probabilities } }: Overlay) {
  const all = classes.map((text, index) => ({ text, colour: colourOf(index) }));
  if (maps) return all.filter(({ text }) => maps[text].data.some((value) => value > 0.5));
  const text = `${label} ${Math.round(100 * probabilities[label])}%`;
  return [{ text, colour: colourOf(classes.indexOf(label)) }];
}

export const drawOverlays = defineImageTask(
  import.meta.url,
  'overlay',
  async (_, { image }, overlay: Overlay) => {
    const { classes, prediction } = overlay;
    const picture = await readPicture(image, overlay.limits);
    const { width, height } = picture;
    const maps = classes.map((label) => prediction?.maps?.[label]);
    if (
      maps.every((map) => map !== undefined) &&
      prediction.width === width &&
      prediction.height === height
    ) {
      tint(picture, maps);
    } else if (!classes.includes(prediction?.label ?? '')) {
      throw invalid('the prediction', "this model's, for this image", prediction, 'INVALID_DATA');
    }
    const size = Math.max(11, Math.min(width, height) / 30);
    const svg = html`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="${size}">
${cloudShapes(overlay, size / 12)}${legend(captionsOf(overlay), size)}</svg>`;
    return sharpOf(picture)
      .composite([{ input: Buffer.from(svg.markup), limitInputPixels: false }])
      .removeAlpha()
      .png({ compressionLevel: 3 })
      .toBuffer();
  },
);
