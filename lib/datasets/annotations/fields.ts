// The fields that annotation formats share, and the example that they make up.

import { z } from 'zod';
import type { Box, Example } from '../../images/example.js';
import type { Size } from '../../images/pixels.js';
import { commonLabel } from '../lists.js';
import { isReserved } from './labels.js';

export type Annotated = Example & { image: string; boxes: Box[] };

export function annotated(image: string, boxes: Box[], size?: Partial<Size>): Annotated {
  const { width, height } = size ?? {};
  // Tools that do not know an image's size write zeros.
  const frame = width && height ? { width, height } : undefined;
  return { image, boxes, frame, label: commonLabel(boxes.filter((box) => !isReserved(box.label))) };
}

export const text = z
  .union([z.string(), z.number()], 'expected text')
  .transform((value) => `${value}`.replaceAll('\0', '').trim().normalize());
export const label = text.pipe(z.string().min(1, 'it is empty'));
export const decimal = z
  .union([z.number(), z.string().trim().min(1)], 'expected a number')
  .transform((value) => (typeof value === 'number' ? value : Number(value.replace(',', '.'))))
  .pipe(z.number('expected a number'));
export const side = decimal.optional().catch(undefined);
