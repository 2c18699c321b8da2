// A whole descriptor in one file. The test copies it to lib/features/descriptors/raw.ts, where its
// imports lead.

import { integer } from '../../base/options.js';
import { setting } from '../../base/settings.js';
import { defineDescriptor, planeByPlane } from './kind.js';

const side = integer(2, 16);

/** A patch's own pixels, row by row. */
export const raw = defineDescriptor({
  settings: { rawSide: setting(side, 4, 'the side of a raw patch in pixels') },
  fields: { side },
  plan: ({ rawSide }) => ({ side: rawSide }),
  patch: ({ side }) => side,
  length: ({ side }) => side * side,
  describe: planeByPlane<{ side: number }>((_backend, plane, grid, { side }, out) => {
    for (let patch = 0; patch < grid.rows * grid.columns; patch++) {
      const top = grid.top + Math.floor(patch / grid.columns) * grid.stride;
      const left = grid.left + (patch % grid.columns) * grid.stride;
      for (let y = 0; y < side; y++) {
        const first = (top + y) * plane.cols + left;
        out.set(plane.data.subarray(first, first + side), (patch * side + y) * side);
      }
    }
  }),
});
