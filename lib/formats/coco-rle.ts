// COCO's run-length encoding (RLE) of a binary mask. The counts are the lengths of its runs, down
// one column after another, starting with a run of background that may be empty.
//
// In the compressed string, each count from the fourth on is a difference from the count two before.
// A character holds five bits of that signed number, low bits first, and a continuation bit.

const ZERO = '0'.charCodeAt(0);
const BASE = 0x20;
const CONTINUES = 0x20;
const SIGN = 0x10;

const referenceOf = (counts: ArrayLike<number>, run: number) => (run > 2 ? counts[run - 2] : 0);

export function compressCounts(counts: ArrayLike<number>): string {
  const codes: number[] = [];
  for (let run = 0; run < counts.length; run++) {
    let rest = counts[run] - referenceOf(counts, run);
    for (let isLast = false; !isLast;) {
      const bits = rest & (BASE - 1);
      rest = Math.floor(rest / BASE);
      isLast = rest === (bits & SIGN ? -1 : 0);
      codes.push(ZERO + bits + (isLast ? 0 : CONTINUES));
    }
  }
  return Buffer.from(codes).toString('latin1');
}

/** Undefined if the text is not such a string. */
export function decompressCounts(text: string): number[] | undefined {
  const counts: number[] = [];
  let [value, unit] = [0, 1];
  for (let at = 0; at < text.length; at++) {
    const bits = text.charCodeAt(at) - ZERO;
    if (bits < 0 || bits >= BASE + CONTINUES) return undefined;
    value += (bits % BASE) * unit;
    unit *= BASE;
    if (bits & CONTINUES) continue;
    if (bits & SIGN) value -= unit;
    counts.push(value + referenceOf(counts, counts.length));
    [value, unit] = [0, 1];
  }
  return unit === 1 ? counts : undefined;
}
