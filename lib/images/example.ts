import { types } from 'node:util';
import type { ImageInput, Pixels, Size } from './pixels.js';

/** The x and y of each vertex in turn. */
export type Polygon = Float32Array | number[];

/** A binary mask in COCO's compressed run-length encoding. */
export interface RunLengths {
  size: [height: number, width: number];
  counts: string;
  /** Where its top left corner lies, if it covers only a part of the image. */
  origin?: [x: number, y: number];
}

/** An object's pixels: the union of these parts. */
export type Outline = (Polygon | RunLengths)[];

/** A labelled rectangle, in pixels of the upright original: from 0, and without its max. */
export interface Box {
  label: string;
  xmin: number;
  ymin: number;
  xmax: number;
  ymax: number;
  /** The object's own pixels. Without it, the object fills its box. */
  outline?: Outline;
  /** Whether the corners and polygons are fractions of the image's width and height, as in YOLO. */
  isNormalised?: boolean;
  /** Whether it is a line or a point, which marks only a sample of its class. */
  isStroke?: boolean;
}

/** An image, with what is known of it. */
export interface Example {
  image: ImageInput;
  /** What messages and outputs call an image that has no path of its own. */
  name?: string;
  label?: string;
  /** For a multi-label model: all of its labels. */
  labels?: string[];
  /** The caller's own name for it, which outputs repeat. */
  id?: string;
  /** Images of one group, such as shots of one part, are never split by cross-validation. */
  group?: string;
  boxes?: Box[];
  /** The size of the image that the boxes were drawn on. Any other size is then an error. */
  frame?: Size;
  /** An image whose colours label the pixels. */
  mask?: ImageInput;
  /** For an image of a COCO file: its id there, and each category's by name. COCO results repeat them. */
  coco?: { imageId: number | string; categoryIds: Record<string, number | string> };
}

export const isExample = (item: unknown): item is Example =>
  typeof item === 'object' && item !== null && 'image' in item;

export const exampleOf = (item: ImageInput | Example): Example =>
  isExample(item) ? item : { image: item };

/** How messages name an image. Examples that have been shuffled keep their first `position`. */
export const nameOf = (
  { image, name, id, position }: Example & { position?: number },
  index: number,
) =>
  name ??
  (typeof image === 'string' || image instanceof URL
    ? String(image)
    : (id ?? `image ${position ?? index}`));

export const isAnnotated = ({ boxes, mask }: Example) => Boolean(boxes?.length || mask);

/** The bytes or pixels of an image that is held in memory. */
export function memoryOf({ image }: Example): NodeJS.TypedArray | undefined {
  const memory = types.isTypedArray(image) ? image : (image as Pixels | undefined)?.data;
  return types.isTypedArray(memory) ? memory : undefined;
}
