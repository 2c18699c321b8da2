// Draws a prediction over its image.

import { invalid } from '../base/errors.js';
import { clamp } from '../base/matrix.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageOperation } from '../images/operations.js';
import type { Prediction } from '../model/tasks.js';
import type { ScoreMap } from '../scoring/maps.js';
import { type Html, html } from './html.js';
import { type Picture, readPicture, sharpOf } from './pictures.js';

/** Okabe and Ito's colours, which the colour-blind can tell apart, and then others far from those. */
const COLOURS = [
  ...['#d55e00', '#0072b2', '#009e73', '#f0e442', '#cc79a7', '#56b4e9', '#e69f00'],
  ...['#7b2fd6', '#e6003c', '#8ee000', '#7a4a1e', '#00f0d0', '#ff2bd6', '#1a237e', '#6b7a00'],
];

const colourOf = (index: number) => COLOURS[index % COLOURS.length];

/** The share of a class's colour in a pixel of which the model is sure. */
const STRONGEST_TINT = 0.6;

/** For each pixel along an axis, the two sites around it and the second one's share. */
function blends(pixels: number, start: number, step: number, sites: number) {
  return Array.from({ length: pixels }, (_, pixel) => {
    const place = clamp((pixel + 0.5 - start) / step, 0, sites - 1);
    const before = Math.floor(place);
    return { before, after: Math.ceil(place), share: place - before };
  });
}

/**
 * Turns the picture grey, so that its own colours are not taken for classes. Then tints each pixel
 * where a class is likelier than the background. Returns the classes that it painted.
 */
function tint({ data, width, height }: Picture, maps: ScoreMap[]): Set<number> {
  const painted = new Set<number>();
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
      let best = 0;
      let most = 0;
      let background = 1;
      for (let index = 0; index < lines.length; index++) {
        const value = lines[index][before] + share * (lines[index][after] - lines[index][before]);
        background -= value;
        if (value <= most) continue;
        best = index;
        most = value;
      }
      const strength = most > background ? (STRONGEST_TINT * (1 + Math.min(most, 1))) / 2 : 0;
      if (strength > 0) painted.add(best);
      const grey = 0.299 * data[at] + 0.587 * data[at + 1] + 0.114 * data[at + 2];
      for (let channel = 0; channel < 3; channel++) {
        data[at++] = grey + strength * (colours[best][channel] - grey);
      }
    }
  }
  return painted;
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
  const square = ({ x, y, side }: typeof root, colour: string) =>
    html`<rect x="${x - side / 2}" y="${y - side / 2}" width="${side}" height="${side}" stroke="${colour}"/>`;
  const links = parts.map(
    (part) =>
      html`${square(part, '#0ff')}<path d="M${root.x} ${root.y}L${part.x} ${part.y}" stroke="#0ff"/>`,
  );
  return html`<g fill="none" stroke-width="${stroke}">${links}<g stroke-width="${2 * stroke}">${square(root, '#fff')}</g></g>`;
}

/** A frame around each detection, in its class's colour, with a white edge that shows on any tint. */
function detectionShapes({ classes, prediction: { detections = [] } }: Overlay, widest: number) {
  return detections.map(({ label, box: { xmin, ymin, xmax, ymax } }) => {
    const stroke = clamp(Math.min(xmax - xmin, ymax - ymin) / 4, 1, widest);
    const path = `M${xmin - stroke} ${ymin - stroke}H${xmax + stroke}V${ymax + stroke}H${xmin - stroke}Z`;
    const outline = (colour: string, width: number) =>
      html`<path d="${path}" fill="none" stroke="${colour}" stroke-width="${width}"/>`;
    return [outline('#fff', 2 * stroke), outline(colourOf(classes.indexOf(label)), stroke)];
  });
}

interface Overlay {
  limits: ImageLimits;
  classes: readonly string[];
  prediction: Prediction;
}

/** Paints a prediction's maps, if it has any, and returns the lines of its legend. */
function paint(picture: Picture, { classes, prediction }: Overlay) {
  const entries = classes.map((text, index) => ({ text, colour: colourOf(index) }));
  const maps = classes.map((label) => prediction?.maps?.[label]);
  const fits = prediction?.width === picture.width && prediction.height === picture.height;
  if (fits && maps.every((map) => map !== undefined)) {
    const painted = tint(picture, maps);
    return entries.filter((_, index) => painted.has(index));
  }
  const given = entries.find(({ text }) => text === prediction?.label);
  const probability = given && prediction.probabilities?.[given.text];
  if (given && probability) {
    return [{ ...given, text: `${given.text} ${Math.round(100 * probability)}%` }];
  }
  throw invalid('the prediction', "this model's, for this image", prediction, 'INVALID_DATA');
}

export const drawOverlays = defineImageOperation(
  import.meta.url,
  'overlay',
  async (_, { image }, overlay: Overlay) => {
    const picture = await readPicture(image, overlay.limits);
    const { width, height } = picture;
    const captions = paint(picture, overlay);
    const size = Math.max(11, Math.min(width, height) / 30);
    const svg = html`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="${size}">
${detectionShapes(overlay, size / 5)}${cloudShapes(overlay, size / 12)}${legend(captions, size)}</svg>`;
    return sharpOf(picture)
      .composite([{ input: Buffer.from(svg.markup), limitInputPixels: false }])
      .removeAlpha()
      .png({ compressionLevel: 3 })
      .toBuffer();
  },
);
