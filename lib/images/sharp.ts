// Decodes PNG, GIF, WebP and AVIF, and any JPEG or TIFF that needs colour management or
// downscaling.

import type { Metadata, SharpOptions } from 'sharp';
import { coded, HyperfeaturesError, messageOf } from '../base/errors.js';
import { usingLibuv } from '../runtime/libuv.js';
import { sharp } from './load-sharp.js';
import type { OpenImage, Raster, ReadOptions, TiffPart } from './pixels.js';

/** libjpeg's warning about padding before the end marker. It comes last, so it hides no other. */
const PADDED_END = /extraneous bytes before marker 0xd9/;

/** How the decoders say that a file is of a kind that they were built without. */
const NOT_BUILT = /not configured|not implemented|arithmetic coding|unsupported (codec|feature)/i;

function unsupported(error: unknown): never {
  if (!NOT_BUILT.test(messageOf(error))) throw error;
  throw coded('IMAGE_UNSUPPORTED', 'This kind of file cannot be read', error);
}

/** The colour space and sample type that keep all of a file's precision. */
function outputOf({ depth, channels, hasAlpha, space }: Metadata) {
  if (depth === 'float') return { space, depth, Samples: Float32Array } as const;
  // sharp drops the alpha of an 8-bit grey output.
  const isGrey = channels === 1 && !hasAlpha;
  if (depth === 'ushort') {
    return { space: isGrey ? 'grey16' : 'rgb16', depth, Samples: Uint16Array } as const;
  }
  return { space: isGrey ? 'b-w' : 'srgb', depth: 'uchar', Samples: Uint8Array } as const;
}

export async function openWithSharp(
  bytes: Buffer,
  { page = 0, holdsJpeg }: TiffPart = {},
): Promise<OpenImage> {
  const options: SharpOptions = { autoOrient: true, limitInputPixels: false, page };
  const metadata = await usingLibuv(() =>
    sharp(bytes, { ...options, failOn: 'none' }).metadata(),
  ).catch(unsupported);
  if (metadata.compression === 'hevc') {
    throw new HyperfeaturesError('IMAGE_UNSUPPORTED', 'HEIC cannot be read: convert it to JPEG');
  }
  const { space, depth, Samples } = outputOf(metadata);

  async function decode(
    failOn: 'warning' | 'error',
    { size, isExact }: ReadOptions,
  ): Promise<Raster> {
    const image = sharp(bytes, { ...options, failOn, ignoreIcc: isExact ?? false });
    // sharp would leave 16-bit colour with a profile in Display P3.
    if (space === 'rgb16' && metadata.hasProfile && !isExact) {
      image.withIccProfile('srgb', { attach: false });
    }
    if (depth === 'float') image.pipelineColourspace(space);
    // libvips packs Lab into bytes that are not channels, and would average those.
    if (metadata.space.startsWith('lab')) image.pipelineColourspace('srgb');
    // A linear filter cannot overshoot, which would make 12-bit data look like 14.
    if (size) image.resize({ ...size, fit: 'fill', kernel: 'linear' });
    image.toColourspace(space).raw({ depth });
    const { data, info } = await usingLibuv(() => image.toBuffer({ resolveWithObject: true }));
    const { width, height, channels } = info;
    const length = width * height * channels;
    const samples = new Samples(data.buffer as ArrayBuffer, data.byteOffset, length);
    return { data: samples, width, height, channels, alpha: channels % 2 === 0 };
  }

  // Only a JPEG's warnings mean lost pixels; other formats warn of tags and chunks.
  const strictness = holdsJpeg || metadata.format === 'jpeg' ? 'warning' : 'error';
  const read = (wanted: ReadOptions = {}) =>
    decode(strictness, wanted).catch((error) =>
      PADDED_END.test(messageOf(error)) ? decode('error', wanted) : unsupported(error),
    );
  const isAnimated = metadata.format !== 'tiff' && (metadata.pages ?? 1) > 1;
  return { ...metadata.autoOrient, isOrdinary: depth === 'uchar', isAnimated, read };
}
