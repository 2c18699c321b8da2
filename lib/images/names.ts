// An image's name is plain text, so that every list and output can carry it. It is the path, with
// escapes for bytes that are not UTF-8 and with a suffix for the page of a stack.

import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';

const escaped = (byte: string) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`;

/** A path's bytes as text. A file or folder whose name is not UTF-8 is percent-encoded: caf%E9.jpg. */
export function nameOfBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const parts = bytes.toString('latin1').split('/');
  if (parts.length === 1) return parts[0].replace(/[%\x80-\xff]/g, escaped);
  return parts.map((part) => nameOfBytes(Buffer.from(part, 'latin1'))).join('/');
}

function bytesOfPart(part: string): Buffer {
  const text = part.replace(/%([\dA-F]{2})/g, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  const bytes = Buffer.from(text, 'latin1');
  return nameOfBytes(bytes) === part ? bytes : Buffer.from(part);
}

/** The path to open for a name. A file with that literal name wins over the unescaped one. */
export function onDisk(name: string): string | Buffer {
  if (!/%[89A-F][\dA-F]/.test(name) || existsSync(name)) return name;
  return Buffer.concat(name.split(/(\/)/).map(bytesOfPart));
}

/** Undefined if nothing has the name. */
export const statOf = (name: string) => stat(onDisk(name)).catch(() => undefined);

/** Pages count from 1. */
export const nameOfPage = (stack: string, page: number) => `${stack}#${page}`;

/** Splits `stack.tif#2` into its file and page, unless a file has that literal name. */
export function splitPage(name: string): { file: string; page?: number } {
  const [, file, page] = name.match(/^(.+)#(\d+)$/s) ?? [];
  return file && !existsSync(onDisk(name)) ? { file, page: Number(page) } : { file: name };
}
