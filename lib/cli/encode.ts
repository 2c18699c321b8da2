import { type TableFlags, writeTable } from './tables.js';

export const run = (inputs: string[], flags: TableFlags) =>
  writeTable(inputs, flags, (model) => {
    model.encoder();
    return { content: 'features' };
  });
