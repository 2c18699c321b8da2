import { SIFT_CELLS, SIFT_LENGTH, type SiftOptions } from '../../backend/backend.js';
import { flag, integer } from '../../base/options.js';
import { setting } from '../../base/settings.js';
import { defineDescriptor, epsilonSchema, planeByPlane } from './kind.js';

const cellSize = integer(1, 64);

/** Upright SIFT: 4 x 4 cells of 8 orientations. */
export const sift = defineDescriptor({
  settings: {
    cellSize: setting(cellSize, 4, 'the side of a SIFT cell in pixels; a patch is 4 cells wide'),
  },
  fields: { epsilon: epsilonSchema, root: flag(), cellSize },
  plan: ({ epsilon, rootSift, cellSize }) => ({ epsilon, root: rootSift, cellSize }),
  patch: ({ cellSize }) => SIFT_CELLS * cellSize,
  length: () => SIFT_LENGTH,
  hasStopWord: true,
  describe: planeByPlane<SiftOptions>((backend, ...rest) => backend.sift(...rest)),
});
