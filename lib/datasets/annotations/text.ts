// Reads an annotation file as text, in whichever encoding an editor saved it.

import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { ZodError } from 'zod';
import { coded } from '../../base/errors.js';
import { onDisk } from '../../images/names.js';

/** Recognises UTF-16 from a file's first bytes, as in appendix F of the XML standard. */
export function unicodeOf(bytes: Buffer): string {
  const start = bytes.toString('latin1', 0, 2);
  if (/^(\xff\xfe|[^\0]\0)/.test(start)) return 'utf-16le';
  return /^(\xfe\xff|\0)/.test(start) ? 'utf-16be' : 'utf-8';
}

/** Valid UTF-8 wins over the encoding that a file declares. */
function encodingOf(bytes: Buffer): string {
  const unicode = unicodeOf(bytes);
  if (unicode !== 'utf-8' || isUtf8(bytes)) return unicode;
  return bytes.toString('latin1', 0, 100).match(/encoding=["'](?!utf)([\w-]+)/i)?.[1] ?? 'latin1';
}

/** The error for a file that is not of its `kind`. It names the first field that is wrong. */
export function malformed(file: string, kind: string, error: unknown) {
  const [issue] = error instanceof ZodError ? error.issues : [];
  const cause = issue ? [issue.path.join('.'), issue.message].filter(Boolean).join(': ') : error;
  return coded('INVALID_ANNOTATION', `${file} is not ${kind}`, cause);
}

export async function readAs<T>(
  file: string,
  kind: string,
  parse: (text: string) => T,
): Promise<T> {
  try {
    const bytes = await readFile(onDisk(file));
    return parse(new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes));
  } catch (error) {
    throw malformed(file, kind, error);
  }
}

/** Trimmed, with the blank ones kept so that each has its number. */
export const linesOf = (text: string) => text.split(/\r*\n|\r/).map((line) => line.trim());
