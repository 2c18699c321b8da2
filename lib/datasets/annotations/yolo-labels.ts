// YOLO's label files: one for each image, with a row for each object.

import path from 'node:path';
import type { Box } from '../../images/example.js';
import { type Annotated, annotated } from './fields.js';
import type { Listings } from './listings.js';
import { boundsOf } from './outlines.js';
import { linesOf, readAs } from './text.js';

/** What it takes to read a data set's rows. */
export interface YoloClasses {
  /** The file that names them. */
  file: string;
  names: Map<number, string>;
  /** Whether keypoints follow each box, which would otherwise pass for a polygon. */
  hasKeypoints?: boolean;
}

/** For messages. */
export const LABEL_PLACES = 'The YOLO labels of images/a.jpg are in labels/a.txt or images/a.txt';

/** Objects may overhang their image by this share of it. Anything further out is in other units. */
const MAX_OVERHANG = 0.5;

const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;

/** A comma separates numbers if one follows the class in a row with decimal points. */
function numbersIn(row: string): number[] {
  const separator = /^\d+(\.0*)?\s*,.*\./.test(row) ? /\s*,\s*/ : /\s*;\s*|\s+/;
  return row.split(separator).map((field) => {
    if (!NUMBER.test(field)) throw new Error(`"${field}" is not a number`);
    return Number(field.replace(',', '.'));
  });
}

/** A box has four coordinates and a polygon an even number, so an odd one out is a confidence. */
function coordinatesIn(values: number[]): number[] {
  if (values.length < 4) throw new Error('a row needs a class, and then a box or a polygon');
  const far = values.find((value) => value < -MAX_OVERHANG || value > 1 + MAX_OVERHANG);
  if (far !== undefined) throw new Error(`${far} is not a fraction of the image, from 0 to 1`);
  return values.slice(0, values.length - (values.length % 2));
}

/** Undefined for an object without area. */
function boxOf(row: string, { file, names, hasKeypoints }: YoloClasses): Box | undefined {
  const [index, ...values] = numbersIn(row);
  const label = names.get(index);
  if (label === undefined) throw new Error(`${file} has no class ${index}`);
  const coordinates = coordinatesIn(hasKeypoints ? values.slice(0, 4) : values);
  if (coordinates.length > 4) {
    const outline = [new Float32Array(coordinates)];
    const corners = boundsOf(outline);
    return corners && { label, ...corners, outline, isNormalised: true };
  }
  const [x, y, width, height] = coordinates;
  if (width < 0 || height < 0) throw new Error('a box has a negative width or height');
  if (width === 0 || height === 0) return undefined;
  const [xmin, ymin, xmax, ymax] = [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
  return { label, xmin, ymin, xmax, ymax, isNormalised: true };
}

export async function readLabels(
  file: string,
  image: string,
  classes: YoloClasses,
): Promise<Annotated> {
  const boxes = await readAs(file, 'a YOLO label file', (content) =>
    linesOf(content).flatMap((row, index) => {
      try {
        return row === '' ? [] : (boxOf(row, classes) ?? []);
      } catch (error) {
        throw new Error(`line ${index + 1}: ${(error as Error).message}`);
      }
    }),
  );
  return annotated(image, boxes);
}

/** The image's folder, with `labels` in place of the last `images` on its path, if there is one. */
export function labelFolderOf(image: string, listings: Listings): string | undefined {
  const parts = path.dirname(path.resolve(image)).split(path.sep);
  const at = parts.findLastIndex((part) => /^(jpeg)?images$/i.test(part));
  if (at < 0) return undefined;
  const labels = listings.find(parts.slice(0, at).join(path.sep) + path.sep, 'labels');
  return labels && path.join(labels, ...parts.slice(at + 1));
}

/** Undefined for an image that has none, and so holds no object. */
export function labelFileOf(image: string, listings: Listings): string | undefined {
  const folder = labelFolderOf(image, listings);
  const apart = folder && listings.sidecarOf(image, folder, 'txt');
  return apart ?? listings.sidecarOf(image, path.dirname(image), 'txt');
}
