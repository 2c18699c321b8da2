// Layers that are applied one after another, and backpropagation through them.

import type { CellGrid, Convolution } from '../../backend/backend.js';
import type { Matrix } from '../../base/matrix.js';
import type { Context } from '../../runtime/context.js';

/** A convolution without its numbers. */
export interface LayerShape extends Pick<Convolution, 'side' | 'isRectified'> {
  inputs: number;
  outputs: number;
}

/** A perceptron with one hidden layer. Its windows are single cells. */
export const perceptronShapes = (inputs: number, units: number, outputs: number): LayerShape[] => [
  { inputs, outputs: units, side: 1, isRectified: true },
  { inputs: units, outputs, side: 1, isRectified: false },
];

/** A matrix's rows as one line of cells. */
export const asGrid = ({ data, rows, cols }: Matrix): CellGrid => ({
  data,
  columns: rows,
  rows: 1,
  depth: cols,
});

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
    readonly context: Context,
    private readonly name: string,
    readonly layers: Convolution[],
  ) {}

  /** Applies the layers from `first` up to `end`, one after another. */
  sequence(input: CellGrid, first = 0, end = this.layers.length): Pass {
    const { backend } = this.context;
    const layer = this.layers[first];
    const output = this.grid(`output ${first}`, { ...input, depth: layer.bias.length });
    backend.convolve(layer, input, output.data);
    const rest = first + 1 < end ? this.sequence(output, first + 1, end) : undefined;
    return {
      output: rest?.output ?? output,
      back: (last, gradients) => {
        const gradient = rest?.back(last, gradients) ?? last;
        const { weights, bias } = gradients[first];
        const ofInput = first > 0 ? this.grid(`gradient ${first}`, input).data : undefined;
        backend.backpropagate(layer, input, output.data, gradient, {
          weights: weights.data,
          bias,
          input: ofInput,
        });
        return ofInput;
      },
    };
  }

  /** A grid in this network's scratch memory. */
  grid(part: string, { columns, rows, depth }: Omit<CellGrid, 'data'>): CellGrid {
    const data = this.context.floats(`${this.name} ${part}`, columns * rows * depth);
    return { data, columns, rows, depth };
  }
}
