// Lists of images as CSV tables.

import path from 'node:path';
import { HyperfeaturesError } from '../base/errors.js';
import { readTable, type TableRow } from '../formats/csv-reader.js';
import type { Box, Example } from '../images/example.js';

const COLUMNS = {
  path: ['path', 'filepath', 'imagepath', 'filename', 'file', 'image'],
  id: ['id'],
  label: ['label', 'class', 'category', 'labels', 'tags'],
  group: ['group'],
  mask: ['mask', 'maskpath'],
  xmin: ['xmin'],
  ymin: ['ymin'],
  xmax: ['xmax'],
  ymax: ['ymax'],
};

const CORNERS = ['xmin', 'ymin', 'xmax', 'ymax'] as const;

type ListRow = TableRow<keyof typeof COLUMNS>;

/** A path as a list in `folder` wrote it: perhaps on Windows, unless it `isExact`. */
export function resolveFrom(folder: string, written: string, isExact = false): string {
  const file = isExact ? written : written.replaceAll('\\', '/');
  return path.isAbsolute(file) ? file : path.join(folder, file);
}

/** Undefined where the corners are all empty: the image is listed, and holds no object. */
function boxOf(row: ListRow): Box | undefined {
  if (CORNERS.every((corner) => row.text(corner) === undefined)) return undefined;
  const absent = CORNERS.find((corner) => !row.has(corner));
  if (absent) {
    throw row.error(`a box needs ${CORNERS.join(', ')}, and there is no ${absent} column`);
  }
  const [xmin, ymin, xmax, ymax] = CORNERS.map((corner) => row.number(corner));
  if (xmax === xmin || ymax === ymin) {
    throw row.error(`the box ${xmin},${ymin},${xmax},${ymax} is empty`);
  }
  const label = row.has('label') ? row.text('label') : 'object';
  if (label === undefined) throw row.error('the box has no label');
  return { label: label.normalize(), xmin, ymin, xmax, ymax };
}

/** The label that all of an image's boxes share, if they do. */
export const commonLabel = (boxes: Box[]) =>
  boxes.every(({ label }) => label === boxes[0].label) ? boxes[0]?.label : undefined;

/** A box that was dragged out backwards has its corners the other way round. */
export const upright = ({ label, xmin, ymin, xmax, ymax }: Box): Box => ({
  label,
  xmin: Math.min(xmin, xmax),
  ymin: Math.min(ymin, ymax),
  xmax: Math.max(xmin, xmax),
  ymax: Math.max(ymin, ymax),
});

/** A few backward boxes are slips of the hand. Many mean that the columns hold something else. */
function checkCorners(file: string, boxes: Box[]): void {
  if (boxes.length > 0 && boxes.every(({ xmax, ymax }) => xmax <= 1 && ymax <= 1)) {
    const message = `${file}: every box lies within one pixel. Give pixels, not fractions of the image`;
    throw new HyperfeaturesError('INVALID_LIST', message);
  }
  const backward = boxes.filter(({ xmin, ymin, xmax, ymax }) => xmax < xmin || ymax < ymin).length;
  if (backward <= Math.max(2, boxes.length / 5)) return;
  const cause = `${backward} of its ${boxes.length} boxes have a max below their min`;
  throw new HyperfeaturesError(
    'INVALID_LIST',
    `${file}: ${cause}. Are xmax and ymax really a width and a height?`,
  );
}

/** Streams a CSV list. A list of boxes gives each image once, so it is read whole first. */
export async function* readList(file: string): AsyncGenerator<Example> {
  const folder = path.dirname(file);
  const boxed = new Map<string, Example & { boxes: Box[] }>();
  for await (const row of readTable(file, COLUMNS, 'path')) {
    const written = row.text('path');
    if (written === undefined) throw row.error('the path is empty');
    const image = resolveFrom(folder, written, row.isExact);
    const example: Example = { image, label: row.text('label')?.normalize() };
    if (row.has('id')) example.id = row.text('id') ?? '';
    if (row.has('group')) example.group = row.text('group');
    const mask = row.text('mask');
    if (mask) example.mask = resolveFrom(folder, mask);

    if (CORNERS.some((corner) => row.has(corner))) {
      const known = boxed.get(image) ?? { ...example, boxes: [] };
      boxed.set(image, known);
      const box = boxOf(row);
      if (box) known.boxes.push(box);
    } else {
      yield example;
    }
  }
  checkCorners(
    file,
    [...boxed.values()].flatMap(({ boxes }) => boxes),
  );
  for (const { boxes, ...example } of boxed.values()) {
    yield { ...example, boxes: boxes.map(upright), label: commonLabel(boxes) };
  }
}
