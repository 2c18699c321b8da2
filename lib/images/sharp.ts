// JPEG, PNG, GIF, WebP, AVIF and TIFF, through sharp. Its settings belong to the host, and stay.

import { createRequire } from 'node:module';
import type { Metadata, SharpOptions } from 'sharp';
import { HyperfeaturesError, messageOf } from '../errors.js';
import { usingLibuv } from '../runtime/libuv.js';
import type { OpenImage, ReadOptions } from './decode.js';
import type { Raster } from './pixels.js';

// Its CommonJS entry loads in a third of the time of its ES module.
const sharp: typeof import('sharp').default = createRequire(import.meta.url)('sharp');

/** libjpeg's warnings about files that it decodes whole. Some phones write nothing else. */
const HARMLESS = /Invalid SOS parameters|extraneous bytes before marker|unknown JFIF revision/;

const OPTIONS: SharpOptions = { autoOrient: true, limitInputPixels: false };

/** The colour space and sample type that keep all of a file's precision. */
function outputOf({ depth, channels, hasAlpha }: Metadata) {
  // sharp drops the alpha of an 8-bit grey output.
  const isGrey = channels === 1 && !hasAlpha;
  if (depth === 'uchar') {
    return { space: isGrey ? 'b-w' : 'srgb', depth, Samples: Uint8Array } as const;
  }
  if (depth === 'ushort' || depth === 'short') {
    return { space: isGrey ? 'grey16' : 'rgb16', depth: 'ushort', Samples: Uint16Array } as const;
  }
  return { space: undefined, depth: 'float', Samples: Float32Array } as const;
}

/** sharp clips signed 16-bit samples at zero, so they pass through it raised by this. */
const SIGNED_OFFSET = 32768;

function lowered(raster: Raster): Raster {
  const { channels } = raster;
  const data = new Float32Array(raster.data);
  for (let at = 0; at < data.length; at++) {
    const isAlpha = channels % 2 === 0 && at % channels === channels - 1;
    if (!isAlpha) data[at] -= SIGNED_OFFSET;
  }
  return { ...raster, data };
}

export async function openWithSharp(bytes: Buffer): Promise<OpenImage> {
  const metadata = await usingLibuv(() => sharp(bytes, { ...OPTIONS, failOn: 'none' }).metadata());
  if (metadata.compression === 'hevc') {
    throw new HyperfeaturesError('IMAGE_UNSUPPORTED', 'HEIC cannot be read: convert it to JPEG');
  }
  const { space, depth, Samples } = outputOf(metadata);
  const isSigned = metadata.depth === 'short';

  async function decode(
    failOn: 'warning' | 'error',
    { size, isExact }: ReadOptions,
  ): Promise<Raster> {
    const image = sharp(bytes, { ...OPTIONS, failOn, ignoreIcc: isExact ?? false });
    if (!space) image.pipelineColourspace(metadata.space);
    // sharp would leave 16-bit colour with a profile in Display P3.
    if (space === 'rgb16' && metadata.hasProfile && !isExact) {
      image.withIccProfile('srgb', { attach: false });
    }
    // A linear filter cannot overshoot, which would make 12-bit data look like 14.
    if (size) image.resize({ ...size, fit: 'fill', kernel: 'linear' });
    if (isSigned) image.linear(1, SIGNED_OFFSET);
    image.toColourspace(space ?? metadata.space).raw({ depth });
    const { data, info } = await usingLibuv(() => image.toBuffer({ resolveWithObject: true }));
    const { width, height, channels } = info;
    const length = width * height * channels;
    const samples = new Samples(data.buffer as ArrayBuffer, data.byteOffset, length);
    const raster = { data: samples, width, height, channels };
    return isSigned ? lowered(raster) : raster;
  }

  // Only a JPEG's warnings mean lost pixels; other formats warn of tags and chunks.
  const strictness = metadata.format === 'jpeg' ? 'warning' : 'error';
  const read = (options: ReadOptions = {}) =>
    decode(strictness, options).catch((error) => {
      if (HARMLESS.test(messageOf(error))) return decode('error', options);
      throw error;
    });
  return { ...metadata.autoOrient, read };
}
