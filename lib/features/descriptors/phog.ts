import { PHOG_LENGTH, type PhogOptions } from '../../backend/backend.js';
import { flag, integer } from '../../base/options.js';
import { setting } from '../../base/settings.js';
import { defineDescriptor, epsilonSchema, planeByPlane } from './kind.js';

const patchSize = integer(4, 256);

/** A pyramid of histograms of oriented gradients: 1 + 4 + 16 cells of 8 orientations. */
export const phog = defineDescriptor({
  settings: { patchSize: setting(patchSize, 30, 'the side of a PHOG patch in pixels') },
  fields: { epsilon: epsilonSchema, root: flag(), patchSize },
  plan: ({ epsilon, rootSift, patchSize, isInvariant }) => ({
    epsilon,
    root: rootSift,
    // Cells that turn must all be of one size.
    patchSize: isInvariant ? 4 * Math.round(patchSize / 4) : patchSize,
  }),
  patch: ({ patchSize }) => patchSize,
  length: () => PHOG_LENGTH,
  describe: planeByPlane<PhogOptions>((backend, ...rest) => backend.phog(...rest)),
});
