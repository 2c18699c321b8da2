import { checkHoldsVectors } from '../formats/tables/index.js';
import { type TableFlags, writeTable } from './tables.js';

export const run = (inputs: string[], flags: TableFlags) =>
  writeTable(inputs, flags, (model) => {
    model.encoder();
    checkHoldsVectors(flags.output);
    return { content: 'features' };
  });
