// Says how two copies differ, and which of them a person would keep.

import { sum } from '../base/matrix.js';
import type { Context } from '../runtime/context.js';
import type { Facts, Fingerprint } from './fingerprint.js';
import { isPasted } from './seams.js';
import { determinantOf, inverseOf, rescaled, type Transform } from './transform.js';
import { type Verified, verify } from './verification.js';

/** What one copy can have lost beside another, from the most severe down. */
const LOSSES = ['inset', 'cropped', 'overlaid', 'grey', 'smaller', 'enlarged', 'clipped'] as const;

type Loss = (typeof LOSSES)[number];

/** A way in which a copy differs from the best of its group. docs/search.md explains each. */
export type Edit = Loss | 'mirrored' | 'turned';

/** The rank of the worst of some edits: 0 if none is a loss, and higher for a worse one. */
export const severityOf = (edits: Edit[]) =>
  LOSSES.findLastIndex((_, rank) => edits.includes(LOSSES[LOSSES.length - 1 - rank])) + 1;

export interface Comparison {
  /** For each image, how it differs from the other. */
  edits: Edit[][];
  /** The index of the one to keep. */
  better: number;
  /** The share of their overlap in which they differ. */
  overlaid: number;
}

/** Sizes that are within this factor count as equal: of pictures, and of files. */
const SAME = { size: 1.04, bytes: 1.25 };
/** The least differences that count: in a share of the area, in radians, and in milliseconds. */
const MIN = { share: 0.02, turn: 0.02, age: 60_000 };
/** A thumbnail's grey from which a highlight is burnt out. */
const BURNT = 245;
/** How many grey levels a unit of gradient is worth, as a sign of lettering. */
const EDGE_WEIGHT = 8;

/** The index of the picture that has a caption or the like: the one with bolder tones and edges. */
function overlaidOf({ conflicts, overlaid }: Verified): number | undefined {
  const cells = conflicts.filter(({ greys }) => Math.max(...greys) < BURNT);
  if (!((overlaid * cells.length) / conflicts.length >= MIN.share)) return undefined;
  const boldness = (side: number) =>
    sum(
      cells.map(
        ({ greys, energies }) =>
          Math.abs(greys[side] - 127.5) + EDGE_WEIGHT * Math.sqrt(energies[side]),
      ),
    );
  return boldness(0) > boldness(1) ? 0 : 1;
}

/**
 * Whether a picture with `zoom` times the pixels each way has no more detail than the other. A soft
 * original looks the same, but is the older file. Detail is known only to within a power of two.
 */
const isEnlarged = (own: Facts, other: Facts, zoom: number) =>
  zoom > SAME.size &&
  own.modified >= other.modified &&
  own.enlargement / other.enlargement >= Math.max(zoom / 1.25, 2);

/** The losses of colour and detail. One pixel of `own` spans `zoom` of the other's, each way. */
function qualityLossesOf(own: Facts, other: Facts, zoom: number): Loss[] {
  const losses: Loss[] = [];
  if (own.colour < other.colour) losses.push('grey');
  if (zoom > SAME.size && !isEnlarged(other, own, zoom)) losses.push('smaller');
  if (isEnlarged(own, other, 1 / zoom)) losses.push('enlarged');
  return losses;
}

/** If one picture holds more than the other: whether that was added to it, or cut from the other. */
function framingOf(
  a: Fingerprint,
  b: Fingerprint,
  transform: Transform,
  zoom: number,
): (Loss | undefined)[] {
  const area = Math.abs(determinantOf(transform));
  if (area > SAME.size) return framingOf(b, a, inverseOf(transform), 1 / zoom).reverse();
  if (area > 1 / SAME.size) return [undefined, undefined];
  // A crop is seldom sharper than what it was cut from, or the older file.
  const isSharper = qualityLossesOf(b.facts, a.facts, 1 / zoom).includes('smaller');
  const signs =
    Number(isSharper) + Math.sign(Math.trunc((b.facts.modified - a.facts.modified) / MIN.age));
  return isPasted(b.thumbnail, transform, signs) ? [undefined, 'inset'] : ['cropped', undefined];
}

function turnsOf(transform: Transform): Edit[] {
  const { xx, yx } = transform;
  const isMirrored = determinantOf(transform) < 0;
  const edits: Edit[] = isMirrored ? ['mirrored'] : [];
  if (Math.abs(Math.atan2(yx, isMirrored ? Math.abs(xx) : xx)) > MIN.turn) edits.push('turned');
  return edits;
}

/**
 * Positive if the second file is the better: the less compressed, or else the older. Pixels cannot
 * say which of two is the turned one, and sizes in different formats do not compare. There, age comes first.
 */
function byFile(a: Facts, b: Facts, isTurned: boolean): number {
  const isLossier =
    a.format === b.format && Math.max(a.bytes, b.bytes) > SAME.bytes * Math.min(a.bytes, b.bytes);
  return (isLossier && !isTurned ? 0 : a.modified - b.modified) || b.bytes - a.bytes;
}

/** Undefined unless one is a copy of the other. Of two equal copies, the first is the better. */
export function compare(context: Context, a: Fingerprint, b: Fingerprint): Comparison | undefined {
  const verified = verify(context, a, b);
  if (!verified) return undefined;
  const facts = [a.facts, b.facts];
  const [from, to] = facts.map(({ width, height }) => [width, height]);
  const inPixels = rescaled(verified.transform, from, to);
  const zoom = Math.sqrt(Math.abs(determinantOf(inPixels)));
  const framing = framingOf(a, b, verified.transform, zoom);
  const overlaid = overlaidOf(verified);
  const turns = turnsOf(inPixels);

  const edits = facts.map((own, side) => {
    const other = facts[1 - side];
    const isClipped = !framing.some(Boolean) && own.clipped > other.clipped + MIN.share;
    const all: (Edit | false | undefined)[] = [
      framing[side],
      overlaid === side && 'overlaid',
      ...qualityLossesOf(own, other, side === 0 ? zoom : 1 / zoom),
      isClipped && overlaid === undefined && 'clipped',
      ...turns,
    ];
    return all.filter((edit) => typeof edit === 'string');
  });
  const order =
    severityOf(edits[0]) - severityOf(edits[1]) || byFile(a.facts, b.facts, turns.length > 0);
  return { edits, better: order > 0 ? 1 : 0, overlaid: verified.overlaid };
}
