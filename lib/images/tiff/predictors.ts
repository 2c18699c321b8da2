// A predictor stores each sample as its difference from the one to its left. geotiff's own takes
// several times as long as these to undo that.

export const PREDICTOR = { none: 1, horizontal: 2, floatingPoint: 3 };

/** Sums whole rows of unsigned integers in place. `samples` make a pixel. */
export function undoHorizontal(
  data: Uint8Array | Uint16Array | Uint32Array,
  rowLength: number,
  samples: number,
): void {
  for (let start = 0; start < data.length; start += rowLength) {
    for (let at = start + samples; at < start + rowLength; at++) data[at] += data[at - samples];
  }
}

/**
 * Undoes the floating-point predictor, whose rows hold the most significant byte of every float,
 * then the next byte, and so on. The result is little-endian.
 */
export function undoFloatingPoint(
  bytes: Uint8Array,
  rowLength: number,
  samples: number,
  size: number,
): Uint8Array {
  const out = new Uint8Array(bytes.length);
  const rowBytes = size * rowLength;
  for (let start = 0; start < bytes.length; start += rowBytes) {
    for (let sample = 0; sample < samples; sample++) {
      let [from, total] = [start + sample, 0];
      for (let byte = size - 1; byte >= 0; byte--) {
        for (let to = start + size * sample + byte; to < start + rowBytes; to += size * samples) {
          total = (total + bytes[from]) & 255;
          out[to] = total;
          from += samples;
        }
      }
    }
  }
  return out;
}
