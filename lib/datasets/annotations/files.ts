// Boxes from Pascal VOC XML and COCO JSON.

import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { XMLParser } from 'fast-xml-parser';
import { ZodError, z } from 'zod';
import { coded } from '../../base/errors.js';
import type { Box, Example } from '../../images/example.js';
import { onDisk } from '../../images/names.js';
import type { Size } from '../../images/pixels.js';
import { commonLabel, upright } from '../lists.js';
import { areaOf } from './ground-truth.js';
import { isReserved, VOID } from './labels.js';
import { Locator, locateAll } from './locate.js';
import { boundsOf } from './outlines.js';

type Annotated = Example & { image: string; boxes: Box[] };

/**
 * Detects the encoding as in appendix F of the XML standard, except that valid UTF-8 always wins.
 */
function encodingOf(bytes: Buffer): string {
  const start = bytes.toString('latin1', 0, 100);
  if (/^(\xff\xfe|[^\0]\0)/.test(start)) return 'utf-16le';
  if (/^(\xfe\xff|\0)/.test(start)) return 'utf-16be';
  return isUtf8(bytes) ? 'utf-8' : (start.match(/encoding=["'](?!utf)([\w-]+)/i)?.[1] ?? 'latin1');
}

async function readAs<T>(file: string, kind: string, parse: (text: string) => T): Promise<T> {
  try {
    const bytes = await readFile(onDisk(file));
    return parse(new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes));
  } catch (error) {
    const [issue] = error instanceof ZodError ? error.issues : [];
    const cause = issue ? `${issue.path.join('.')}: ${issue.message}` : error;
    throw coded('INVALID_ANNOTATION', `${file} is not ${kind}`, cause);
  }
}

const locatorFor = (file: string, folders: string[]) =>
  new Locator(folders.map((folder) => path.join(path.dirname(file), folder)));

function annotated(image: string, boxes: Box[], size: Partial<Size> | undefined): Annotated {
  const { width, height } = size ?? {};
  // Tools that do not know an image's size write zeros.
  const frame = width && height ? { width, height } : undefined;
  return { image, boxes, frame, label: commonLabel(boxes.filter((box) => !isReserved(box.label))) };
}

const text = z
  .union([z.string(), z.number()], 'expected text')
  .transform((value) => `${value}`.replaceAll('\0', '').trim().normalize());
const label = text.pipe(z.string().min(1, 'it is empty'));
const decimal = z
  .union([z.number(), z.string().trim().min(1)], 'expected a number')
  .transform((value) => Number(`${value}`.replace(',', '.')))
  .pipe(z.number('expected a number'));
const side = decimal.optional().catch(undefined);

/** As `<bndbox/>`, or with all its children empty. */
const isEmptyElement = (value: unknown) =>
  value !== undefined && Object.values(value as object).every((child) => child === '');

const vocSchema = z.object({
  annotation: z.object({
    filename: text.optional(),
    size: z.object({ width: side, height: side }).optional().catch(undefined),
    object: z
      .array(
        z.object({
          name: label,
          bndbox: z.preprocess(
            (value) => (isEmptyElement(value) ? null : value),
            z.object({ xmin: decimal, ymin: decimal, xmax: decimal, ymax: decimal }).nullable(),
          ),
        }),
      )
      .default([]),
  }),
});

const xml = new XMLParser({
  parseTagValue: false,
  htmlEntities: true, // Numeric references, such as &#233;, need this.
  transformTagName: (name) => name.toLowerCase(),
  isArray: (name) => name === 'object',
});

export async function readVoc(file: string): Promise<Annotated> {
  const { annotation } = await readAs(file, 'a Pascal VOC annotation', (content) =>
    vocSchema.parse(xml.parse(content, true)),
  );
  // VOC counts pixels from 1, and includes the last.
  const boxes = annotation.object.flatMap(({ name, bndbox }) => {
    if (!bndbox) return [];
    const box = upright({ label: name, ...bndbox });
    return { ...box, xmin: box.xmin - 1, ymin: box.ymin - 1 };
  });
  // Files are often renamed in pairs after they are annotated, and their `filename` goes stale.
  const { filename = '' } = annotation;
  const namesakes = [
    path.extname(filename) || '.jpg',
    '.jpg',
    '.png',
    '.jpeg',
    '.JPG',
    '.JPEG',
  ].map((extension) => path.parse(file).name + extension);
  const names = [...namesakes, filename].filter(Boolean);
  const locator = locatorFor(file, ['.', '../JPEGImages', '../images']);
  const name = names.find((one) => locator.exactly(one)) ?? names[0];
  return annotated(locator.exactly(name) ?? locator.missing(name), boxes, annotation.size);
}

/** Tools write an empty or null `bbox` for an outline, and for a shape that was deleted. */
const isBlank = (value: unknown) =>
  value === null || (Array.isArray(value) && value.every((item) => item === null));

const cocoSchema = z.object({
  images: z.array(z.object({ id: text, file_name: z.string(), width: side, height: side })),
  categories: z.array(z.object({ id: text, name: label })),
  annotations: z.array(
    z.object({
      image_id: text,
      category_id: text.nullish(),
      bbox: z
        .preprocess(
          (value) => (isBlank(value) ? undefined : value),
          z.tuple([decimal, decimal, decimal, decimal]).optional(),
        )
        .optional(),
      segmentation: z.unknown().optional(),
      iscrowd: z.union([decimal, z.boolean()]).nullish(),
    }),
  ),
});

type CocoObject = z.output<typeof cocoSchema>['annotations'][number];

/** Its `bbox`, or else the box around its outline. Undefined if neither has an area. */
function cornersOf({ bbox = [0, 0, 0, 0], segmentation }: CocoObject) {
  const [xmin, ymin, width, height] = bbox;
  if (width !== 0 && height !== 0) return { xmin, ymin, xmax: xmin + width, ymax: ymin + height };
  const bounds = boundsOf(segmentation);
  return bounds && areaOf(bounds) > 0 ? bounds : undefined;
}

export function readCoco(file: string): Promise<Annotated[]> {
  return readAs(file, 'a COCO annotation file', (content) => {
    const { images, categories, annotations } = cocoSchema.parse(JSON.parse(content));
    const labels = new Map(categories.map(({ id, name }) => [id, name]));
    const objects = new Map(
      images.map(({ id }): [string, (Box & { isCrowd: boolean })[]] => [id, []]),
    );
    if (objects.size < images.length) throw new Error('two images have the same id');
    for (const object of annotations) {
      const { image_id: image, category_id: category, iscrowd } = object;
      const corners = cornersOf(object);
      if (!corners) continue;
      const name = labels.get(category ?? '');
      if (name === undefined) throw new Error(`no category has the id ${category}`);
      if (!objects.has(image)) throw new Error(`no image has the id ${image}`);
      objects
        .get(image)
        ?.push({ ...upright({ label: name, ...corners }), isCrowd: Boolean(iscrowd) });
    }
    const split = path.parse(file).name.replace(/^instances_/, '');
    const folders = ['.', 'images', '../images', `../${split}`, `../images/${split}`, '..', 'data'];
    const files = locateAll(
      locatorFor(file, folders),
      images.map((image) => image.file_name),
    );
    return images.map((image, index) => {
      const own = objects.get(image.id) ?? [];
      // A crowd counts towards the image's label. Its box also covers background, so the box is
      // void.
      const boxes = own.map(({ isCrowd, ...box }) => (isCrowd ? { ...box, label: VOID } : box));
      return { ...annotated(files[index], own, image), boxes };
    });
  });
}
