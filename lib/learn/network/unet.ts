// A U-Net (Ronneberger et al., 2015), and backpropagation through it.
//
// Each level has three convolutions. Two come before the next level, which sees their result at half
// the resolution. The third reads the sum of that result and the next level's.

import type { CellGrid } from '../../backend/backend.js';
import type { LayerShape, Network, Pass } from './network.js';

const LAYERS_PER_LEVEL = 3;

/** The depth of each level's grids. */
const WIDTHS = [16, 32, 32, 32];

/** The sides of a U-Net's input are multiples of this. */
export const ALIGNMENT = 2 ** (WIDTHS.length - 1);

/** An output depends on no input that is more cells away than this. */
export const REACH = (LAYERS_PER_LEVEL + 1) * (2 * ALIGNMENT - 1) - ALIGNMENT;

/** With more inputs than this, a window in the first layer would cost more than all the others. */
const MAX_WINDOWED_INPUTS = 80;

export function unetShapes(inputs: number, outputs: number): LayerShape[] {
  const layer = (from: number, to: number) => ({
    inputs: from,
    outputs: to,
    side: from > MAX_WINDOWED_INPUTS ? 1 : 3,
    isRectified: true,
  });
  const levels = WIDTHS.flatMap((width, level) => [
    layer(WIDTHS[level - 1] ?? inputs, width),
    layer(width, width),
    layer(width, WIDTHS[level - 1] ?? width),
  ]);
  return [...levels, { inputs: WIDTHS[0], outputs, side: 1, isRectified: false }];
}

/** Applies the layers of {@link unetShapes}. */
export function applyUnet(network: Network, input: CellGrid): Pass {
  const body = applyLevel(network, input, 0);
  const head = network.sequence(body.output, network.layers.length - 1);
  return {
    output: head.output,
    back: (gradient, gradients) =>
      body.back(head.back(gradient, gradients) as Float32Array, gradients),
  };
}

function applyLevel(network: Network, input: CellGrid, level: number): Pass {
  const { backend } = network.context;
  const first = level * LAYERS_PER_LEVEL;
  if (level === WIDTHS.length - 1) return network.sequence(input, first, first + LAYERS_PER_LEVEL);

  const down = network.sequence(input, first, first + 2);
  const { data, columns, rows, depth } = down.output;
  const halved = network.grid(`halved ${level}`, { columns: columns / 2, rows: rows / 2, depth });
  backend.halveGrid(data, 1 / 4, halved);
  const coarse = applyLevel(network, halved, level + 1);
  const sum = network.grid(`sum ${level}`, down.output);
  backend.addDoubledGrid(coarse.output, 1, data, sum.data);
  const up = network.sequence(sum, first + 2, first + 3);
  return {
    output: up.output,
    back: (last, gradients) => {
      const gradient = up.back(last, gradients) as Float32Array;
      const ofCoarse = network.grid(`coarse gradient ${level}`, halved);
      backend.halveGrid(gradient, 1, ofCoarse);
      const ofHalved = coarse.back(ofCoarse.data, gradients) as Float32Array;
      backend.addDoubledGrid({ ...halved, data: ofHalved }, 1 / 4, gradient, gradient);
      return down.back(gradient, gradients);
    },
  };
}
