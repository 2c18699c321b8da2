// Draws a prediction over its image.

import { invalid } from '../base/errors.js';
import { clamp, range } from '../base/matrix.js';
import type { MaskScheme } from '../datasets/annotations/mask.js';
import type { ImageLimits } from '../images/limits.js';
import { defineImageOperation } from '../images/operations.js';
import type { Size } from '../images/pixels.js';
import type { Prediction } from '../model/tasks.js';
import { intersectionOf, type Rectangle } from '../scoring/boxes.js';
import { ANOMALY, GOOD } from '../scoring/inspection.js';
import { labelledLines, type Maps, mapsIn } from '../scoring/mask.js';
import { colourOf, greyOf, inkOn, rgbOf } from './colours.js';
import { drawGroundTruth } from './ground-truth.js';
import { type Html, html } from './html.js';
import { type Picture, readPicture, sharpOf } from './pictures.js';

/** The share of a class's colour in a pixel of which the model is sure. */
const STRONGEST_TINT = 0.6;

/** Mixes a colour into the grey of a pixel. */
function tintPixel({ data }: Picture, at: number, colour: number[], strength: number): void {
  const grey = greyOf(data, at);
  for (let channel = 0; channel < 3; channel++)
    data[at + channel] = grey + strength * (colour[channel] - grey);
}

/**
 * Turns the picture grey, so that its own colours are not taken for classes. Then tints each pixel
 * where a class is likelier than the background. Returns the labels that it painted, counted from 1.
 */
function tint(picture: Picture, maps: Maps): Set<number> {
  const painted = new Set<number>();
  const colours = [[0, 0, 0], ...range(maps.classes).map((index) => rgbOf(colourOf(index)))];
  let at = 0;
  for (const { labels, values } of labelledLines(maps)) {
    for (let x = 0; x < labels.length; x++, at += 3) {
      if (labels[x]) painted.add(labels[x]);
      tintPixel(
        picture,
        at,
        colours[labels[x]],
        labels[x] && (STRONGEST_TINT * (1 + Math.min(values[x], 1))) / 2,
      );
    }
  }
  return painted;
}

/** Scores as multiples of the threshold: where the blue begins, and where the orange is deepest. */
const HEAT = { cool: 0.75, hot: 2 };

/** A heat map with one scale for all images: blue near the threshold, and yellow to orange above it. */
function heat(picture: Picture, maps: Maps, threshold: number): void {
  const [orange, blue, yellow] = [0, 1, 3].map((index) => rgbOf(colourOf(index)));
  let at = 0;
  for (const { labels, values } of labelledLines(maps)) {
    for (let x = 0; x < labels.length; x++, at += 3) {
      const ratio = values[x] / threshold;
      if (labels[x]) {
        const depth = Math.min((ratio - 1) / (HEAT.hot - 1), 1);
        tintPixel(
          picture,
          at,
          yellow.map((value, channel) => value + depth * (orange[channel] - value)),
          STRONGEST_TINT,
        );
      } else
        tintPixel(
          picture,
          at,
          blue,
          STRONGEST_TINT * Math.max((ratio - HEAT.cool) / (1 - HEAT.cool), 0),
        );
    }
  }
}

/** The width of a usual character, in heights of the font. */
const CHARACTER_WIDTH = 0.62;

const placeOfLegend = (entries: { text: string }[], size: number): Rectangle => ({
  xmin: 0,
  ymin: 0,
  xmax: (1.4 + CHARACTER_WIDTH * Math.max(0, ...entries.map(({ text }) => text.length))) * size,
  ymax: (1.2 * entries.length + 0.2) * size,
});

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

/** A frame around each detection without an outline, in its class's colour, with a white edge that shows on any tint. */
function detectionShapes({ classes, prediction: { detections = [] } }: Overlay, widest: number) {
  const framed = detections.filter(({ segmentation }) => !segmentation);
  return framed.map(({ label, box: { xmin, ymin, xmax, ymax } }) => {
    const stroke = clamp(Math.min(xmax - xmin, ymax - ymin) / 4, 1, widest);
    const path = `M${xmin - stroke} ${ymin - stroke}H${xmax + stroke}V${ymax + stroke}H${xmin - stroke}Z`;
    const outline = (colour: string, width: number) =>
      html`<path d="${path}" fill="none" stroke="${colour}" stroke-width="${width}"/>`;
    return [outline('#fff', 2 * stroke), outline(colourOf(classes.indexOf(label)), stroke)];
  });
}

/** More tags than this would hide the picture. */
const MAX_TAGS = { count: 100, shareOfPicture: 0.06 };

/** The class and score of the best detections, each beside its box and clear of the legend and of other tags. */
function detectionTags(
  { classes, prediction }: Overlay,
  { width, height }: Size,
  size: number,
  legendPlace: Rectangle,
) {
  const placed = [legendPlace];
  let room = MAX_TAGS.shareOfPicture * width * height;
  return (prediction.detections ?? []).slice(0, MAX_TAGS.count).map(({ label, score, box }) => {
    const text = `${label} ${score.toFixed(2)}`;
    const [across, down] = [CHARACTER_WIDTH * size * (text.length + 0.5), 1.25 * size];
    const xmin = Math.max(Math.min(box.xmin, width - across), 0);
    const tag = [box.ymin - down - size / 2, box.ymax + size / 2, box.ymin, box.ymax - down]
      .map((ymin) => ({ xmin, ymin, xmax: xmin + across, ymax: ymin + down }))
      .filter(({ ymin, ymax }) => ymin >= 0 && ymax <= height)
      .find((place) => placed.every((other) => intersectionOf(place, other) === 0));
    if (!tag || room <= 0) return undefined;
    room -= across * down;
    placed.push(tag);
    const colour = colourOf(classes.indexOf(label));
    return html`<rect x="${xmin}" y="${tag.ymin}" width="${across}" height="${down}" fill="${colour}"/>
<text x="${xmin + across / 2}" y="${tag.ymin + 0.95 * size}" text-anchor="middle" font-size="${size}" fill="${inkOn(colour)}">${text}</text>`;
  });
}

interface Overlay {
  limits: ImageLimits;
  classes: readonly string[];
  prediction: Prediction;
  masks?: MaskScheme;
}

/** Paints a prediction's maps, if it has any, and returns the lines of its legend. */
function paint(picture: Picture, { classes, prediction }: Overlay) {
  const entries = classes.map((text, index) => ({ text, colour: colourOf(index) }));
  const maps = mapsIn(classes, prediction);
  if (maps?.width === picture.width && maps.height === picture.height) {
    const { score, isAnomalous, threshold } = prediction;
    if (threshold !== undefined) {
      heat(picture, maps, threshold);
      return [
        {
          text: `${isAnomalous ? ANOMALY : GOOD} ${score.toFixed(2)}`,
          colour: colourOf(isAnomalous ? 0 : 2),
        },
      ];
    }
    const painted = tint(picture, maps);
    return entries.filter((_, index) => painted.has(index + 1));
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
  async (_, sample, overlay: Overlay) => {
    const picture = await readPicture(sample.image, overlay.limits);
    const { width, height } = picture;
    const captions = paint(picture, overlay);
    const size = Math.max(11, Math.min(width, height) / 30);
    await drawGroundTruth(picture, sample, overlay, Math.max(Math.round(size / 12), 1));
    const svg = html`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="${size}">
${detectionShapes(overlay, size / 5)}${detectionTags(overlay, picture, 0.8 * size, placeOfLegend(captions, size))}${cloudShapes(overlay, size / 12)}${legend(captions, size)}</svg>`;
    return sharpOf(picture)
      .composite([{ input: Buffer.from(svg.markup), limitInputPixels: false }])
      .removeAlpha()
      .png({ compressionLevel: 3 })
      .toBuffer();
  },
);
