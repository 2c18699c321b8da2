// Masks: images whose colours, grey values or palette indices label the pixels of another.

import { coded, HyperfeaturesError } from '../../base/errors.js';
import type { ImageLimits } from '../../images/limits.js';
import { type ImageSource, isFilePart, type Size } from '../../images/pixels.js';
import { hardened, hardenedJpeg } from './edges.js';
import { isReserved, isVoid, OBJECT } from './labels.js';
import { type MaskFile, readMaskFile } from './mask-file.js';
import type { PaletteEntry } from './palette.js';
import { brightness, nameOfValue, valueOfColour } from './tones.js';

/** The user's options for a set of masks, which the model stores. */
export interface MaskOptions {
  palette?: PaletteEntry[];
  /** Each value is one object, and not a class. */
  instances?: boolean;
}

/** How to read a set of masks: the options, and what a survey of the whole set found. */
export interface MaskScheme extends MaskOptions {
  /** The values that were painted, without black. */
  tones?: number[];
  /** Whether the other values are blends of those. */
  isSoft?: boolean;
  /** For binary masks without a palette: the label of whatever is not black. */
  foreground?: string;
}

/** A mask's pixels, over an image of any size with the same proportions. */
export interface Mask extends Size {
  valueAt(x: number, y: number): number;
  /** A value's label. Undefined is background: black, or a colour that the palette leaves out. */
  nameOf(value: number): string | undefined;
  /** Whether each value is one object. */
  instances?: boolean;
}

/** The label of the values that the palette does not name, where they all share one. */
function foregroundOf({ palette = [], instances, foreground }: MaskScheme): string | undefined {
  if (!instances) return foreground;
  const classes = new Set(palette.map(({ label }) => label).filter((label) => !isReserved(label)));
  return classes.size > 1 ? undefined : ([...classes][0] ?? OBJECT);
}

/** Maps a stored value to its label. With `valueOfIndex`, stored values are palette indices. */
function namer(scheme: MaskScheme, valueOfIndex?: number[]): Mask['nameOf'] {
  const byIndex = new Map<number, string>();
  const byColour = new Map<number, string>();
  for (const entry of scheme.palette ?? []) {
    if ('index' in entry) byIndex.set(entry.index, entry.label);
    else byColour.set(valueOfColour(entry.colour), entry.label);
  }
  const foreground = foregroundOf(scheme);
  return (stored) => {
    const value = valueOfIndex ? (valueOfIndex[stored] ?? 0) : stored;
    const named = byColour.get(value) ?? byIndex.get(stored);
    if (named !== undefined || value === 0) return named;
    return foreground ?? (scheme.palette ? undefined : nameOfValue(value));
  };
}

/**
 * This mask's foreground value. One set may mix binary masks of 0 and 1 with those of 0 and 255.
 */
function scaleOf({ values }: MaskFile, tones: number[]): number {
  if (tones.length === 1) return tones[0];
  let peak = 0;
  for (const value of values) peak = Math.max(peak, brightness(value));
  return Math.min(...tones.filter((tone) => tone >= peak), Math.max(...tones));
}

/** Snaps blended pixels to tones. Undefined if the mask has hard edges, and needs no snapping. */
function toneReader(file: MaskFile, { tones = [], isSoft, foreground }: MaskScheme) {
  if (file.isJpeg) return hardenedJpeg(file, tones);
  if (!isSoft) return undefined;
  return hardened(file, foreground === undefined ? tones : [scaleOf(file, tones)]);
}

/** Transparent pixels count as black. That must not hide the only strokes, or spread their label. */
function checkPaint({ hasBlackPaint, indexed, values }: MaskFile, scheme: MaskScheme): void {
  if (!hasBlackPaint || (indexed && scheme.palette?.some((entry) => 'index' in entry))) return;
  const black = namer(scheme)(0);
  if (black === undefined ? values.some((value) => value !== 0) : isVoid(black)) return;
  throw new Error(
    'it has black paint on a transparent layer, which counts as black too. Paint in another colour',
  );
}

function maskOf(file: MaskFile, scheme: MaskScheme): Mask {
  checkPaint(file, scheme);
  const { width, height, indexed } = file;
  const toneAt = toneReader(file, scheme);
  const stored = indexed?.indices ?? file.values;
  return {
    width,
    height,
    valueAt: toneAt ? (x, y) => toneAt(y * width + x) : (x, y) => stored[y * width + x],
    nameOf: namer(scheme, toneAt ? undefined : indexed?.valueOfIndex),
    instances: scheme.instances && !file.isJpeg,
  };
}

/** Scaling a mask rounds its sides, which changes its proportions by up to this share. */
const MAX_STRETCH = 0.02;

export async function readMask(
  source: ImageSource,
  image: Size,
  scheme: MaskScheme | undefined,
  limits: ImageLimits,
): Promise<Mask> {
  const file = isFilePart(source) ? source.file : source;
  const name = typeof file === 'string' && file ? `The mask ${file}` : 'The mask';
  const mask = await readMaskFile(source, limits)
    .then((file) => maskOf(file, scheme ?? {}))
    .catch(({ message }: Error) => {
      throw coded('INVALID_ANNOTATION', `${name} cannot be used`, message);
    });
  const { width, height } = mask;
  if (Math.abs((width * image.height) / (height * image.width) - 1) > MAX_STRETCH) {
    const sizes = `${width}x${height}, and its image is ${image.width}x${image.height}`;
    throw new HyperfeaturesError('INVALID_ANNOTATION', `${name} is ${sizes}`);
  }
  return mask;
}
