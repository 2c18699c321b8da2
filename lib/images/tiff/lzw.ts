// TIFF's LZW (section 13 of its specification). geotiff's own never ends on some damaged strips.

const [CLEAR, END, FIRST_FREE, CODES] = [256, 257, 258, 4096];

/**
 * The string table. Each string is already in the output, so only its position and length are kept.
 */
const starts = new Int32Array(CODES);
const lengths = new Int32Array(CODES);

/** Gives at most `size` bytes, and fewer if the data ends early. */
export function decodeLzw(input: Uint8Array, size: number): Uint8Array {
  const out = new Uint8Array(size);
  let [read, written, buffer, buffered] = [0, 0, 0, 0];
  let [width, free] = [9, FIRST_FREE];
  /** The length of the last string. The next entry is that string and one more byte. */
  let last = 0;
  while (written < size) {
    for (; buffered < width && read < input.length; buffered += 8) {
      buffer = (buffer << 8) | input[read++];
    }
    if (buffered < width) break;
    buffered -= width;
    const code = (buffer >>> buffered) & ((1 << width) - 1);
    if (code === END) break;
    if (code === CLEAR) {
      width = 9;
      free = FIRST_FREE;
      last = 0;
      continue;
    }
    if (last > 0 && free < CODES) {
      starts[free] = written - last;
      lengths[free++] = last + 1;
      // Codes widen one entry early.
      if (free + 1 === 1 << width && width < 12) width++;
    }
    if (code >= free) throw new Error('its LZW data has a code that is not in the table');
    if (code < CLEAR) {
      out[written++] = code;
      last = 1;
      continue;
    }
    last = Math.min(lengths[code], size - written);
    for (let from = starts[code], end = written + last; written < end;)
      out[written++] = out[from++];
  }
  return out.subarray(0, written);
}
