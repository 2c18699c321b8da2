// Boxes and outlines from COCO's JSON.

import path from 'node:path';
import { z } from 'zod';
import { compressCounts } from '../../formats/coco-rle.js';
import type { Box, Outline } from '../../images/example.js';
import { sharedFloats } from '../../runtime/shared.js';
import { upright } from '../lists.js';
import { type Annotated, annotated, decimal, label, side, text } from './fields.js';
import { readJsonLists } from './json-lists.js';
import { VOID } from './labels.js';
import { locateAll, locatorFor } from './locate.js';
import { areVertices, boundsOf, type Corners, checkedCounts } from './outlines.js';
import { malformed } from './text.js';

/** Tools write an empty or null field for what an object lacks, and for a shape that was deleted. */
const isBlank = (value: unknown) => !value || Object.values(value).every((item) => item === null);

const runLengths = z.object({
  size: z.tuple([decimal, decimal]),
  counts: z.union([z.string(), z.array(decimal)]),
});

const coordinateOf = (value: unknown) =>
  typeof value === 'number' ? value : (decimal.safeParse(value).data ?? Number.NaN);

/** Some tools write one polygon without the list around it, or as a list of points. */
function polygonsIn(list: unknown[]): unknown[][] {
  if (!list.every(Array.isArray)) return [list];
  return list.every(({ length }) => length === 2) ? [list.flat()] : list;
}

/** How many coordinates one allocation holds. */
const SLAB_LENGTH = 2 ** 16;

let slab = sharedFloats(0);

/**
 * A buffer for each polygon would take more memory than its vertices. The common one is shared
 * memory, because a view of any other is sent to a thread together with its whole buffer.
 */
function packed(values: unknown[]): Float32Array {
  if (slab.length < values.length) slab = sharedFloats(Math.max(SLAB_LENGTH, values.length));
  const polygon = slab.subarray(0, values.length);
  slab = slab.subarray(values.length);
  for (let at = 0; at < values.length; at++) polygon[at] = coordinateOf(values[at]);
  return polygon;
}

/** Undefined if the segmentation is malformed. A polygon of one or two points is passed over. */
function outlineOf(segmentation: unknown): Outline | undefined {
  if (Array.isArray(segmentation)) {
    const polygons = polygonsIn(segmentation)
      .filter(({ length }) => length > 4)
      .map(packed);
    return polygons.every(areVertices) ? polygons : undefined;
  }
  const { data } = runLengths.safeParse(segmentation);
  const counts = data && checkedCounts(data.counts, data.size);
  if (!counts) return undefined;
  // A string is compressed anew too, because a slice of the file's text would keep that in memory.
  return counts.some((count, run) => run % 2 === 1 && count > 0)
    ? [{ size: data.size, counts: compressCounts(counts) }]
    : [];
}

const segmentation = z.unknown().transform((value, context) => {
  const outline = isBlank(value) ? [] : outlineOf(value);
  if (outline) return outline;
  context.addIssue(
    Array.isArray(value)
      ? 'expected polygons, each with an x and a y for every vertex'
      : 'expected run lengths whose counts add up to their size',
  );
  return z.NEVER;
});

/** Its `bbox`, or else the box around its outline. Undefined if neither has an area. */
function cornersOf([xmin, ymin, width, height]: number[], outline: Outline): Corners | undefined {
  return width && height
    ? { xmin, ymin, xmax: xmin + width, ymax: ymin + height }
    : boundsOf(outline);
}

const object = z
  .object({
    image_id: text,
    category_id: text.nullish(),
    bbox: z
      .preprocess(
        (value) => (isBlank(value) ? undefined : value),
        z.tuple([decimal, decimal, decimal, decimal]).optional(),
      )
      .optional(),
    segmentation: segmentation.optional(),
    iscrowd: z.union([decimal, z.boolean()]).nullish(),
  })
  .transform(
    ({
      image_id: image,
      category_id: category,
      bbox = [],
      segmentation: outline = [],
      iscrowd,
    }) => {
      const corners = cornersOf(bbox, outline);
      if (!corners) return undefined;
      // The categories may come later in the file, so the box gets its label afterwards.
      const box = upright({ label: '', ...corners });
      if (outline.length > 0) box.outline = outline;
      return { image, category, box, isCrowd: Boolean(iscrowd) };
    },
  );

/** Annotations refer to an id by its text. Results repeat it as it is written. */
const id = z
  .union([z.string(), z.number()], 'expected text')
  .transform((written) => ({ written, text: text.parse(written) }));

const LISTS = {
  images: z.object({ id, file_name: z.string(), width: side, height: side }),
  categories: z.object({ id, name: label }),
  annotations: object,
};

function filesOf(file: string, names: string[]): string[] {
  const split = path.parse(file).name.replace(/^instances_/, '');
  const folders = ['.', 'images', '../images', `../${split}`, `../images/${split}`, '..', 'data'];
  return locateAll(locatorFor(file, folders), names);
}

async function examplesIn(file: string): Promise<Annotated[] | undefined> {
  const { images, categories, annotations } = await readJsonLists(file, LISTS);
  if (!images) return undefined;
  if (!categories) throw new Error('it has no list of categories');
  if (!annotations) throw new Error('it has no list of annotations');
  const labels = new Map(categories.map(({ id, name }) => [id.text, name]));
  const boxes = new Map(images.map(({ id }): [string, Box[]] => [id.text, []]));
  if (boxes.size < images.length) throw new Error('two images have the same id');
  const crowds: Box[] = [];
  for (const { image, category, box, isCrowd } of annotations.filter((one) => one !== undefined)) {
    const [name, own] = [labels.get(category ?? ''), boxes.get(image)];
    if (name === undefined) throw new Error(`no category has the id ${category}`);
    if (!own) throw new Error(`no image has the id ${image}`);
    box.label = name;
    own.push(box);
    if (isCrowd) crowds.push(box);
  }
  const files = filesOf(
    file,
    images.map((image) => image.file_name),
  );
  const categoryIds = Object.fromEntries(categories.map(({ id, name }) => [name, id.written]));
  const examples = images.map((image, index) => ({
    ...annotated(files[index], boxes.get(image.id.text) ?? [], image),
    coco: { imageId: image.id.written, categoryIds },
  }));
  // A crowd has counted towards its image's label. Its objects cannot be told apart, so it is void.
  for (const box of crowds) box.label = VOID;
  return examples;
}

/** Undefined for JSON that has no list of images. */
export const readCoco = (file: string) =>
  examplesIn(file).catch((error) => {
    throw malformed(file, 'a COCO annotation file', error);
  });
