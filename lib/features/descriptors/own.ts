import { HyperfeaturesError } from '../../base/errors.js';
import { count } from '../../formats/tensors.js';
import { channelsOf } from '../../images/feature-maps.js';
import { countNodes, evenAxis, numberNodes } from '../nodes.js';
import { defineDescriptor } from './kind.js';

/** The caller's own descriptors: each feature map is one layer. */
export const own = defineDescriptor({
  settings: {},
  fields: { length: count },
  // Training sets the length once it has seen the maps.
  plan: () => ({ length: 1 }),
  needs: 'maps',
  patch: () => 1,
  length: ({ length }) => length,
  describe(_context, { length }, { image: { size, maps = [] }, allocate }) {
    const axis = (nodes: number, side: number) =>
      evenAxis(nodes, side / nodes / 2, side / nodes, side / nodes, side);
    const grids = numberNodes(
      maps.map(({ width, height }, layer) => ({
        layer,
        x: axis(width, size.width),
        y: axis(height, size.height),
      })),
    );
    const values = allocate(countNodes(grids), length);
    for (const [layer, map] of maps.entries()) {
      if (channelsOf(map) !== length) {
        const message = `Map ${layer} has ${channelsOf(map)} channels, and the model takes ${length}`;
        throw new HyperfeaturesError('INVALID_DATA', message);
      }
      values.data.set(map.data, grids[layer].first * length);
    }
    return { grids, values };
  },
});
