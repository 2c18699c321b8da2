// Boxes from Pascal VOC's XML.

import { XMLParser } from 'fast-xml-parser';
import { z } from 'zod';
import { upright } from '../lists.js';
import { type Annotated, annotated, decimal, label, side, text } from './fields.js';
import { imageOfSidecar } from './locate.js';
import { readAs } from './text.js';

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
  return annotated(imageOfSidecar(file, annotation.filename), boxes, annotation.size);
}
