// A U-Net (Ronneberger et al., 2015), and backpropagation through it.
//
// Each level has three convolutions. Two come before the next level, which sees their result at half
// the resolution. The third reads the sum of that result and the next level's.

import type { CellGrid, Convolution } from '../../backend/backend.js';
import type { Context } from '../../runtime/context.js';

const LAYERS_PER_LEVEL = 3;

/** The depth of each level's grids. */
const WIDTHS = process.env.W ? (JSON.parse(process.env.W) as number[]) : [16, 32, 32, 32];

/** The sides of a U-Net's input are multiples of this. */
export const ALIGNMENT = 2 ** (WIDTHS.length - 1);

/** An output depends on no input that is more cells away than this. */
export const REACH = (LAYERS_PER_LEVEL + 1) * (2 * ALIGNMENT - 1) - ALIGNMENT;

/** A convolution without its numbers. */
export interface LayerShape extends Pick<Convolution, 'side' | 'isRectified'> {
  inputs: number;
  outputs: number;
}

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

/** A result, which is scratch memory, and the way back to what it came from. */
export interface Pass {
  output: CellGrid;
  /**
   * Takes the loss's gradient with respect to the output, and writes that of each layer into its
   * counterpart in `gradients`. Returns the one for the input, unless that is the network's own.
   */
  back(gradient: Float32Array, gradients: Convolution[]): Float32Array | undefined;
}

/** Layers that are applied on one thread. `name` keeps their scratch memory apart from others'. */
export class Network {
  constructor(
    private readonly context: Context,
    private readonly name: string,
    private readonly layers: Convolution[],
  ) {}

  /** Applies the layers from `first` up to `end`, one after another. */
  sequence(input: CellGrid, first = 0, end = this.layers.length): Pass {
    const { backend } = this.context;
    const layer = this.layers[first];
    const output = this.#grid(`output ${first}`, { ...input, depth: layer.bias.length });
    backend.convolve(layer, input, output.data);
    const rest = first + 1 < end ? this.sequence(output, first + 1, end) : undefined;
    return {
      output: rest?.output ?? output,
      back: (last, gradients) => {
        const gradient = rest?.back(last, gradients) ?? last;
        const { weights, bias } = gradients[first];
        const ofInput = first > 0 ? this.#grid(`gradient ${first}`, input).data : undefined;
        backend.backpropagate(layer, input, output.data, gradient, {
          weights: weights.data,
          bias,
          input: ofInput,
        });
        return ofInput;
      },
    };
  }

  /** Applies the layers of {@link unetShapes}. */
  unet(input: CellGrid): Pass {
    const body = this.#level(input, 0);
    const head = this.sequence(body.output, this.layers.length - 1);
    return {
      output: head.output,
      back: (gradient, gradients) =>
        body.back(head.back(gradient, gradients) as Float32Array, gradients),
    };
  }

  #level(input: CellGrid, level: number): Pass {
    const { backend } = this.context;
    const first = level * LAYERS_PER_LEVEL;
    if (level === WIDTHS.length - 1) return this.sequence(input, first, first + LAYERS_PER_LEVEL);

    const down = this.sequence(input, first, first + 2);
    const { data, columns, rows, depth } = down.output;
    const halved = this.#grid(`halved ${level}`, { columns: columns / 2, rows: rows / 2, depth });
    backend.halveGrid(data, 1 / 4, halved);
    const coarse = this.#level(halved, level + 1);
    const sum = this.#grid(`sum ${level}`, down.output);
    sum.data.set(data);
    backend.addDoubledGrid(coarse.output, 1, sum.data);
    const up = this.sequence(sum, first + 2, first + 3);
    return {
      output: up.output,
      back: (last, gradients) => {
        const gradient = up.back(last, gradients) as Float32Array;
        const ofCoarse = this.#grid(`coarse gradient ${level}`, halved);
        backend.halveGrid(gradient, 1, ofCoarse);
        const ofHalved = coarse.back(ofCoarse.data, gradients) as Float32Array;
        backend.addDoubledGrid({ ...halved, data: ofHalved }, 1 / 4, gradient);
        return down.back(gradient, gradients);
      },
    };
  }

  #grid(part: string, { columns, rows, depth }: Omit<CellGrid, 'data'>): CellGrid {
    const data = this.context.floats(`${this.name} ${part}`, columns * rows * depth);
    return { data, columns, rows, depth };
  }
}
