// Shapes from LabelMe's JSON.

import { z } from 'zod';
import { compressCounts } from '../../formats/coco-rle.js';
import type { Box, Outline, RunLengths } from '../../images/example.js';
import { DEFAULT_LIMITS } from '../../images/limits.js';
import { type Annotated, annotated, decimal, label, side, text } from './fields.js';
import { readJsonLists } from './json-lists.js';
import { BACKGROUND, VOID } from './labels.js';
import { imageOfSidecar } from './locate.js';
import { readMaskFile } from './mask-file.js';
import { boundsOf, capsuleOf, type Point } from './outlines.js';
import { withVoidAroundStrokes } from './strokes.js';
import { malformed } from './text.js';

/** In pixels. It is thin enough to stay on a crack, and wide enough to have no gaps on a slant. */
const STROKE_WIDTH = 3;

const STROKES = ['point', 'line', 'linestrip'];

/** How many points each type of shape needs. X-AnyLabeling's `rotation` is a turned rectangle. */
const MIN_POINTS = {
  polygon: 3,
  rectangle: 2,
  oriented_rectangle: 4,
  rotation: 4,
  circle: 2,
  mask: 2,
  point: 1,
  line: 1,
  linestrip: 1,
};

/** LabelMe's own names for the reserved labels. */
const RESERVED = new Map([
  ['_background_', BACKGROUND],
  ['__ignore__', VOID],
]);

const TYPES = Object.keys(MIN_POINTS) as (keyof typeof MIN_POINTS)[];

const shape = z
  .object({
    label: label.transform((name) => RESERVED.get(name) ?? name),
    points: z.array(z.tuple([decimal, decimal])),
    shape_type: text
      .nullish()
      .transform((type) => type?.toLowerCase() ?? 'polygon')
      .pipe(z.enum(TYPES)),
    group_id: text.nullish(),
    mask: z.string().nullish(),
  })
  .superRefine(({ points, shape_type: type }, context) => {
    if (points.length < MIN_POINTS[type])
      context.addIssue(`a ${type} needs ${MIN_POINTS[type]} points`);
  });

type Shape = z.output<typeof shape>;

const imageFields = z.object({ imagePath: text.nullish(), imageWidth: side, imageHeight: side });

/** A `mask` shape holds a PNG in base64, whose top left pixel is at the shape's first point. */
async function runLengthsOf({ label, mask, points: [[x, y]] }: Shape): Promise<RunLengths> {
  const png = Buffer.from(mask ?? '', 'base64');
  const { values, width, height } = await readMaskFile(png, DEFAULT_LIMITS).catch(
    ({ message }: Error) => {
      throw new Error(`the mask labelled ${label} cannot be read: ${message}`);
    },
  );
  const counts = [0];
  for (let column = 0; column < width; column++) {
    for (let at = column; at < values.length; at += width) {
      const isInForeground = counts.length % 2 === 0;
      if ((values[at] !== 0) !== isInForeground) counts.push(0);
      counts[counts.length - 1]++;
    }
  }
  return {
    size: [height, width],
    counts: compressCounts(counts),
    origin: [Math.trunc(x), Math.trunc(y)],
  };
}

const polygonOf = (points: Point[]) => Float32Array.from(points.flat());

async function partsOf(shape: Shape): Promise<Outline> {
  const { points, shape_type: type } = shape;
  if (STROKES.includes(type)) {
    const ends = points.length > 1 ? points.slice(1) : points;
    return ends.map((end, index) => capsuleOf(points[index], end, STROKE_WIDTH / 2));
  }
  if (type === 'mask') return [await runLengthsOf(shape)];
  const [[x0, y0], [x1, y1]] = points;
  if (type === 'circle') return [capsuleOf(points[0], points[0], Math.hypot(x1 - x0, y1 - y0))];
  return [polygonOf(points.length > 2 ? points : [points[0], [x1, y0], points[1], [x0, y1]])];
}

/** The shapes of one object. A slip of the mouse leaves a shape without area, which has no box. */
async function boxOf(shapes: Shape[]): Promise<Box | undefined> {
  const outline = (await Promise.all(shapes.map(partsOf))).flat();
  const corners = boundsOf(outline);
  const [{ label, shape_type: type }] = shapes;
  const isBox = shapes.length === 1 && type === 'rectangle';
  const isStroke = shapes.every((one) => STROKES.includes(one.shape_type));
  return (
    corners && { label, ...corners, ...(!isBox && { outline }), ...(isStroke && { isStroke }) }
  );
}

async function exampleIn(file: string): Promise<Annotated | undefined> {
  const { shapes, ...fields } = await readJsonLists(file, { shapes: shape });
  if (!shapes) return undefined;
  const { imagePath, imageWidth: width, imageHeight: height } = imageFields.parse(fields);
  const objects = Map.groupBy(shapes, ({ label, group_id: group }, index) =>
    group ? `${group} ${label}` : index,
  );
  const drawn = await Promise.all(objects.values().map(boxOf));
  const boxes = withVoidAroundStrokes(drawn.filter((box) => box !== undefined));
  // The strings are slices of the file's text, and would keep its `imageData` in memory.
  return structuredClone(
    annotated(imageOfSidecar(file, imagePath ?? ''), boxes, { width, height }),
  );
}

/** Undefined for JSON that has no list of shapes. */
export const readLabelMe = (file: string) =>
  exampleIn(file).catch((error) => {
    throw malformed(file, 'a LabelMe annotation', error);
  });
