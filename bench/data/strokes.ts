// Simulates a user's strokes: keeps the labels under them, and makes the other pixels void.

import { range } from '../../dist/base/matrix.js';
import { Random } from '../../dist/base/random.js';
import { VOID_PIXEL } from '../../dist/datasets/annotations/label-map.js';

/** In pixels. */
const STROKE = { length: 40, width: 3 };

/** A stroke that meets an edge tries these turns, in radians, and ends if none avoids it. */
const TURNS = [0, 0.4, -0.4, 0.8, -0.8];

/**
 * With `isCareful`, every label gets an equal part of the strokes, and each stroke keeps inside its
 * label, as a user's would. Otherwise strokes are straight, and keep whatever labels they cross.
 */
export function strokesOver(
  labels: Uint8Array,
  width: number,
  { share, isCareful, seed }: { share: number; isCareful: boolean; seed: number },
): Uint8Array {
  const random = new Random(seed);
  const strokes = new Uint8Array(labels.length).fill(VOID_PIXEL);
  const brush = range(STROKE.width ** 2).map(
    (at) => (Math.floor(at / STROKE.width) - 1) * width + (at % STROKE.width) - 1,
  );
  const pixelAt = (x: number, y: number) => Math.floor(y) * width + Math.floor(x);
  const wanted = isCareful ? [...new Set(labels)] : [undefined];
  for (const label of wanted) {
    const fits = (x: number, y: number) =>
      x >= 1 &&
      x < width - 1 &&
      brush.every((step) => {
        const own = labels[pixelAt(x, y) + step];
        return own !== undefined && own === (label ?? own);
      });
    let rest = Math.floor((share * labels.length) / wanted.length);
    for (let tries = labels.length; rest > 0 && tries > 0; tries--) {
      let [x, y] = [width * random.next(), (labels.length / width) * random.next()];
      let angle = 2 * Math.PI * random.next();
      for (let length = 0; length < STROKE.length && fits(x, y); length++) {
        for (const at of brush.map((step) => pixelAt(x, y) + step)) {
          if (strokes[at] === VOID_PIXEL && rest-- > 0) strokes[at] = labels[at];
        }
        angle +=
          TURNS.find((turn) => fits(x + Math.cos(angle + turn), y + Math.sin(angle + turn))) ?? 0;
        [x, y] = [x + Math.cos(angle), y + Math.sin(angle)];
      }
    }
  }
  return strokes;
}
