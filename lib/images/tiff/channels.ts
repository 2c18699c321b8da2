// What the channels of a page mean.

import type { GeoTIFFImage } from 'geotiff';
import { sum } from '../../base/matrix.js';
import type { Raster } from '../pixels.js';

export const PHOTOMETRIC = {
  whiteIsZero: 0,
  blackIsZero: 1,
  rgb: 2,
  palette: 3,
  cmyk: 5,
  yCbCr: 6,
  lab: 8,
};
const EXTRA_SAMPLE = { premultiplied: 1, alpha: 2 };

export interface ChannelLayout {
  channels: number;
  photometric: number;
  /** The channel that the file calls alpha, or else -1. */
  alphaAt: number;
  isPremultiplied: boolean;
  isRgb: boolean;
  /** Whether there is nothing but grey or RGB, and any alpha. */
  isGreyOrRgb: boolean;
  /** Whether the samples are a palette's indices, or in another colour space. */
  needsConversion: boolean;
}

export function channelLayoutOf(planes: GeoTIFFImage[]): ChannelLayout {
  const [first] = planes;
  const tags = first.fileDirectory;
  const channels = sum(planes.map((plane) => plane.getSamplesPerPixel()));
  const photometric = tags.getValue('PhotometricInterpretation') ?? PHOTOMETRIC.blackIsZero;
  const extras = planes.length === 1 ? Array.from(tags.getValue('ExtraSamples') ?? []) : [];
  const extra = extras.findLastIndex((kind) => Object.values(EXTRA_SAMPLE).includes(kind));
  const alphaAt = extra < 0 || extras.length >= channels ? -1 : channels - extras.length + extra;
  const isRgb = photometric === PHOTOMETRIC.rgb && first.getSamplesPerPixel() >= 3;
  // A microscope's planes may each have a palette, which only says how to show the channel.
  const isShownWithPalette = photometric === PHOTOMETRIC.palette && planes.length > 1;
  return {
    channels,
    photometric,
    alphaAt,
    isPremultiplied: alphaAt >= 0 && extras[extra] === EXTRA_SAMPLE.premultiplied,
    isRgb,
    isGreyOrRgb: channels - Number(alphaAt >= 0) === (isRgb ? 3 : 1),
    needsConversion: photometric > PHOTOMETRIC.rgb && !isShownWithPalette,
  };
}

/**
 * In place: inverts WhiteIsZero, scales samples of under 8 bits to 0-255, undoes premultiplication,
 * and moves alpha to the last channel.
 */
export function standardise({ data, channels, ceiling = 1 }: Raster, layout: ChannelLayout): void {
  const { alphaAt, isPremultiplied } = layout;
  const isInverted = layout.photometric === PHOTOMETRIC.whiteIsZero;
  const gain = data instanceof Uint8Array ? 255 / ceiling : 1;
  const isAlphaInside = alphaAt >= 0 && alphaAt < channels - 1;
  if (!isInverted && !isPremultiplied && !isAlphaInside && gain === 1) return;
  const white = Number.isFinite(ceiling) ? ceiling : 1;
  for (let at = 0; at < data.length; at += channels) {
    const alpha = alphaAt < 0 ? white : data[at + alphaAt];
    const scale = isPremultiplied && alpha > 0 ? white / alpha : 1;
    let to = at;
    for (let channel = 0; channel < channels; channel++) {
      if (channel === alphaAt) continue;
      const value = Math.min(data[at + channel] * scale, ceiling);
      data[to++] = gain * (isInverted ? white - value : value);
    }
    if (alphaAt >= 0) data[to] = gain * alpha;
  }
}
