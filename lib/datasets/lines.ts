// A plain list: one path on each line.

import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { coded, HyperfeaturesError } from '../base/errors.js';
import { nameOfBytes } from '../images/names.js';

/** Room for the longest path of any system: Windows's 32,767 characters, at up to 4 bytes each. */
const MAX_LINE = 2 ** 17;

const UTF16_MARK = Buffer.of(0xff, 0xfe);

/**
 * Paths need not be UTF-8, so lines are split as Latin-1, which preserves every byte. A UTF-16
 * list, as PowerShell writes, is recognised by its byte-order mark.
 */
async function* linesOf(input: Readable, list: string): AsyncGenerator<string> {
  let decoder: StringDecoder | undefined;
  let [rest, isUtf16] = ['', false];
  const textOf = (line: string) =>
    isUtf16 || !/[\x80-\xff]/.test(line) ? line : nameOfBytes(Buffer.from(line, 'latin1'));
  for await (const chunk of input as AsyncIterable<Buffer>) {
    if (!decoder) isUtf16 = chunk.subarray(0, 2).equals(UTF16_MARK);
    decoder ??= new StringDecoder(isUtf16 ? 'utf16le' : 'latin1');
    const lines = (rest + decoder.write(chunk)).split(/[\r\n]/);
    if (lines.some((line) => line.length > MAX_LINE)) {
      const message = `${list} has a line of over ${MAX_LINE} characters, so it is not a list of paths`;
      throw new HyperfeaturesError('INVALID_LIST', message);
    }
    rest = lines.pop() ?? '';
    for (const line of lines) yield textOf(line);
  }
  yield textOf(rest);
}

/** The lines that are not blank. `list` names the input in messages. */
export async function* readLines(input: Readable, list: string): AsyncGenerator<string> {
  try {
    for await (const line of linesOf(input, list)) {
      if (line.trim() !== '') yield line.replace(/^\ufeff/, '');
    }
  } catch (error) {
    throw coded('INVALID_LIST', `${list} cannot be read`, error);
  }
}
