import { SIFT_CELLS, SIFT_LENGTH, type SiftOptions } from '../../backend/backend.js';
import { flag, integer } from '../../base/options.js';
import { orAuto, setting } from '../../base/settings.js';
import { defineDescriptor, epsilonSchema, planeByPlane } from './kind.js';

export const cellSizeSchema = integer(1, 64);

export const USUAL_CELL_SIZE = 4;

/** SIFT: 4 x 4 cells of 8 orientations. */
export const sift = defineDescriptor({
  settings: {
    cellSize: setting(
      orAuto(cellSizeSchema, 'a number of pixels'),
      'auto',
      'the side of a SIFT cell in pixels, of which a patch has 4; auto is 4, and halves that and the stride for small images',
    ),
  },
  fields: { epsilon: epsilonSchema, root: flag(), cellSize: cellSizeSchema },
  plan({ epsilon, rootSift, cellSize, stride, isSmall }) {
    const fields = { epsilon, root: rootSift };
    if (cellSize !== 'auto') return { ...fields, cellSize };
    if (!isSmall) return { ...fields, cellSize: USUAL_CELL_SIZE };
    return { ...fields, cellSize: USUAL_CELL_SIZE / 2, stride: Math.ceil(stride / 2) };
  },
  patch: ({ cellSize }) => SIFT_CELLS * cellSize,
  length: () => SIFT_LENGTH,
  hasStopWord: true,
  describe: planeByPlane<SiftOptions>((backend, ...rest) => backend.sift(...rest)),
});
