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
function locate(file: string, names: string[], folders: string[]): string {
  const places = names.flatMap((name) =>
    folders.map((folder) => resolveFrom(path.join(path.dirname(file), folder), name)),
  );
  return places.find((place) => existsSync(place)) ?? places[0];
}

function annotated(image: string, boxes: Box[], size: Partial<Size> | undefined): Annotated {
  const { width, height } = size ?? {};
  // Tools that do not know an image's size write zeros.
  const frame = width && height ? { width, height } : undefined;
  return { image, boxes, frame, label: commonLabel(boxes) };
}

const text = z
  .union([z.string(), z.number()], 'expected text')
  .transform((value) => `${value}`.trim().normalize());
const label = text.pipe(z.string().min(1, 'it is empty'));
const decimal = z
  .union([z.number(), z.string().trim().min(1)], 'expected a number')
  .transform((value) => Number(`${value}`.replace(',', '.')))
  .pipe(z.number('expected a number'));
const side = decimal.optional().catch(undefined);

const vocSchema = z.object({
  annotation: z.object({
    filename: text.optional(),
    size: z.object({ width: side, height: side }).optional().catch(undefined),
    object: z
      .array(
        z.object({
          name: label,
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
  return annotated(
    locate(file, names, ['.', '../JPEGImages', '../images']),
    boxes,
    annotation.size,
  );
}

const cocoSchema = z.object({
  images: z.array(z.object({ id: text, file_name: z.string(), width: side, height: side })),
  categories: z.array(z.object({ id: text, name: label })),
  annotations: z.array(
    z.object({
      image_id: text,
      category_id: text,
      bbox: z.tuple([decimal, decimal, decimal, decimal]),
      iscrowd: z.union([decimal, z.boolean()]).nullish(),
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
      const name = labels.get(category);
      if (name === undefined) throw new Error(`no category has the id ${category}`);
      if (!boxes.has(image)) throw new Error(`no image has the id ${image}`);
      const [xmin, ymin, width, height] = bbox;
      if (width === 0 || height === 0) continue; // COCO itself has a few of these.
      // A crowd's box holds objects and the gaps between them, so it is left out.
      const box = { xmin, ymin, xmax: xmin + width, ymax: ymin + height };
      boxes.get(image)?.push({ label: iscrowd ? 'void' : name, ...box });
    }
    const split = path.parse(file).name.replace(/^instances_/, '');
    const folders = ['.', 'images', '../images', `../${split}`, `../images/${split}`, '..'];
    return images.map((image) =>
      annotated(locate(file, [image.file_name], folders), boxes.get(image.id) ?? [], image),
    );
  });
}
