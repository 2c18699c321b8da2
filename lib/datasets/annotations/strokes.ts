// Whoever strokes the background is giving samples of each class, and says nothing of the other pixels.

import type { Box, Example } from '../../images/example.js';
import { isBackground, VOID } from './labels.js';

/** Every other shape is smaller than this one, or comes before it, and so wins over it. */
const ALL_VOID: Box = { label: VOID, xmin: 0, ymin: 0, xmax: 1, ymax: 1, isNormalised: true };

const isBackgroundStroke = (box?: Box) => box?.isStroke === true && isBackground(box.label);

/** One image's shapes. */
export const withVoidAroundStrokes = (boxes: Box[]) =>
  boxes.some(isBackgroundStroke) ? [...boxes, ALL_VOID] : boxes;

/** If any image has a stroke of background, one that has only strokes of classes needs none. */
export function shareVoidAroundStrokes(examples: Example[]): void {
  if (!examples.some(({ boxes }) => boxes?.some(isBackgroundStroke))) return;
  for (const example of examples) {
    const { boxes = [], mask } = example;
    if (!mask && boxes.length > 0 && boxes.every((box) => box?.isStroke))
      example.boxes = [...boxes, ALL_VOID];
  }
}
