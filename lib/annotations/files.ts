// Boxes from Pascal VOC XML and COCO JSON.

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { XMLParser } from 'fast-xml-parser';
import { ZodError, z } from 'zod';
import { coded } from '../errors.js';
import type { Box, Example } from '../images/example.js';
import { commonLabel, resolveFrom, upright } from '../images/lists.js';
import type { Size } from '../images/pixels.js';

export type Annotated = Example & { image: string; boxes: Box[] };

async function readAs<T>(file: string, kind: string, parse: (text: string) => T): Promise<T> {
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file)));
  } catch (error) {
    const [issue] = error instanceof ZodError ? error.issues : [];
    const cause = issue ? `${issue.path.join('.')}: ${issue.message}` : error;
    throw coded('INVALID_ANNOTATION', `${file} is not ${kind}`, cause);
  }
}

/** The first place in which the usual layouts keep an annotation's image. */
function locate(file: string, name: string, folders: string[]): string {
  const places = folders.map((folder) => resolveFrom(path.join(path.dirname(file), folder), name));
  return places.find((place) => existsSync(place)) ?? places[0];
}

function annotated(image: string, boxes: Box[], size: Partial<Size> | undefined): Annotated {
  const { width, height } = size ?? {};
  // Tools that do not know an image's size write zeros.
  const frame = width && height ? { width, height } : undefined;
  return { image, boxes, frame, label: commonLabel(boxes) };
}

const text = z.union([z.string(), z.number()]).transform((value) => `${value}`.trim().normalize());
const decimal = z
  .union([z.number(), z.string().trim().min(1)])
  .transform((value) => Number(`${value}`.replace(',', '.')))
  .pipe(z.number());
const side = decimal.optional().catch(undefined);

const vocSchema = z.object({
  annotation: z.object({
    filename: text.optional(),
    size: z.object({ width: side, height: side }).optional().catch(undefined),
    object: z
      .array(
        z.object({
          name: text.pipe(z.string().min(1)),
          bndbox: z.object({ xmin: decimal, ymin: decimal, xmax: decimal, ymax: decimal }),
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
  const boxes = annotation.object.map(({ name, bndbox }) => {
    const box = upright({ label: name, ...bndbox });
    return { ...box, xmin: box.xmin - 1, ymin: box.ymin - 1 };
  });
  const name = annotation.filename || `${path.parse(file).name}.jpg`;
  return annotated(locate(file, name, ['.', '../JPEGImages', '../images']), boxes, annotation.size);
}

const cocoSchema = z.object({
  images: z.array(z.object({ id: text, file_name: z.string(), width: side, height: side })),
  categories: z.array(z.object({ id: text, name: text })),
  annotations: z.array(
    z.object({
      image_id: text,
      category_id: text,
      bbox: z.tuple([decimal, decimal, decimal, decimal]),
      iscrowd: z.union([z.number(), z.boolean()]).nullish(),
    }),
  ),
});

export function readCoco(file: string): Promise<Annotated[]> {
  return readAs(file, 'a COCO annotation file', (content) => {
    const { images, categories, annotations } = cocoSchema.parse(JSON.parse(content));
    const labels = new Map(categories.map(({ id, name }) => [id, name]));
    const boxes = new Map(images.map(({ id }): [string, Box[]] => [id, []]));
    if (boxes.size < images.length) throw new Error('two images have the same id');
    for (const { image_id: image, category_id: category, bbox, iscrowd } of annotations) {
      const label = labels.get(category);
      if (label === undefined) throw new Error(`no category has the id ${category}`);
      if (!boxes.has(image)) throw new Error(`no image has the id ${image}`);
      const [xmin, ymin, width, height] = bbox;
      if (width === 0 || height === 0) continue; // COCO itself has a few of these.
      // A crowd's box holds objects and the gaps between them, so it is left out.
      const box = { xmin, ymin, xmax: xmin + width, ymax: ymin + height };
      boxes.get(image)?.push({ label: iscrowd ? 'void' : label, ...box });
    }
    const split = path.parse(file).name.replace(/^instances_/, '');
    const folders = ['.', 'images', '../images', `../${split}`, `../images/${split}`, '..'];
    return images.map((image) =>
      annotated(locate(file, image.file_name, folders), boxes.get(image.id) ?? [], image),
    );
  });
}
