// Which files are images, by their names and by their first bytes.

import path from 'node:path';

const words = (list: string) => new Set(list.split(' '));

const READABLE = words('jpg jpeg jpe jfif png gif webp avif tif tiff bmp dib pbm pgm ppm pnm');

/** Image formats that we cannot decode. They are listed and then reported, not silently ignored. */
const UNREADABLE = words(
  'heic heif hif jxl jp2 j2k jpf jpx psd xcf svg tga pcx ico exr hdr pam pfm qoi dds dcm ' +
    'dng raw cr2 cr3 crw nef nrw arw orf rw2 raf pef srw',
);

/** What commonly sits beside images, and is not worth opening to check. */
const SIDECARS = words('txt csv tsv json jsonl xml xmp md cls npy db ini html yaml yml');

export const extensionOf = (file: string) => path.extname(file).slice(1).toLowerCase();

export const hasImageExtension = (file: string) =>
  READABLE.has(extensionOf(file)) || UNREADABLE.has(extensionOf(file));

export const hasUnreadableExtension = (file: string) => UNREADABLE.has(extensionOf(file));

/**
 * Whether a name could be a multi-page TIFF's. Microscopes and slide scanners use many extensions,
 * so any unknown one may be. The name of a single page, such as `a.tif#2`, is not.
 */
export const mayBeStack = (file: string) =>
  /\.tiff?$/i.test(file) || !(hasImageExtension(file) || /\.tiff?#\d+$/i.test(file));

export const hasSidecarExtension = (file: string) => SIDECARS.has(extensionOf(file));

export const isArchive = (file: string) => /\.(tar|tar\.gz|tgz)$/i.test(file);

/** Folders that archivers, file servers and file systems add. */
const CLUTTER = ['__MACOSX', '@eaDir', '$RECYCLE.BIN', 'System Volume Information', 'lost+found'];

export const isClutter = (name: string) => name.startsWith('.') || CLUTTER.includes(name);

const SIGNATURES = {
  jpeg: /^\xff\xd8\xff/,
  png: /^\x89PNG/,
  gif: /^GIF8[79]a/,
  webp: /^RIFF.{4}WEBP/s,
  tiff: /^(II[*+]\0|MM\0[*+])/,
  heif: /^.{4}ftyp(avi[fs]|hei[cxms]|hev[cx]|m[is]f1)/s,
  bmp: /^BM.{13}\0\0\0/s,
  netpbm: /^P[1-6][\s#]/,
};

export type Format = keyof typeof SIGNATURES;

/** The longest signature, which is BMP's. */
export const SIGNATURE_BYTES = 18;

export function formatOf(bytes: Buffer): Format | undefined {
  const start = bytes.toString('latin1', 0, SIGNATURE_BYTES);
  return (Object.keys(SIGNATURES) as Format[]).find((format) => SIGNATURES[format].test(start));
}
