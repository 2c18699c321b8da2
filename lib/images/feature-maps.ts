// A caller's own descriptors, which stand in for an image.

import { types } from 'node:util';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { MAX_MAGNITUDE } from '../base/matrix.js';
import { move } from '../runtime/operation.js';

/** A grid of vectors that covers an image evenly: [height x width x channels]. */
export interface FeatureMap {
  data: Float32Array;
  width: number;
  height: number;
  /** Default: what fits the length of `data`. */
  channels?: number;
}

/** One grid, or a pyramid of them from fine to coarse, all with vectors of one length. */
export interface FeatureMaps {
  maps: FeatureMap[];
}

export const isFeatureMaps = (image: unknown): image is FeatureMaps =>
  typeof image === 'object' && image !== null && 'maps' in image;

export const channelsOf = ({ data, width, height }: FeatureMap) => data.length / (width * height);

/** Each map is a pyramid layer, and the setting `layers` has the same limit. */
const MAX_MAPS = 64;

function copyOfMap(map: FeatureMap): FeatureMap {
  const { data, width, height } = map ?? {};
  const sides = [width, height, types.isFloat32Array(data) && channelsOf(map)];
  const isWhole = sides.every((side) => Number.isInteger(side) && Number(side) > 0);
  if (isWhole && (map.channels ?? sides[2]) === sides[2]) {
    return { data: move(data.slice()), width, height };
  }
  const expected = '{ data, width, height }, with a Float32Array of width x height x channels';
  throw invalid('each map', expected, map, 'INVALID_DATA');
}

/** Checks the maps' shapes, and makes a copy that can move to a worker. */
export function copyOfMaps({ maps }: FeatureMaps): FeatureMaps {
  if (!Array.isArray(maps) || maps.length === 0 || maps.length > MAX_MAPS) {
    throw invalid('maps', `a list of 1 to ${MAX_MAPS} feature maps`, maps, 'INVALID_DATA');
  }
  return { maps: maps.map(copyOfMap) };
}

export function checkValues({ maps }: FeatureMaps): void {
  for (const [layer, map] of maps.entries()) {
    for (let at = 0; at < map.data.length; at++) {
      if (Math.abs(map.data[at]) <= MAX_MAGNITUDE) continue;
      const row = Math.floor(at / channelsOf(map));
      const message = `Map ${layer} holds NaN, an infinity or a value beyond ±1e15 in row ${row}`;
      throw new HyperfeaturesError('INVALID_DATA', message);
    }
  }
}
