import { checkEncodes } from '../model/schema.js';
import { type TableFlags, writeTable } from './tables.js';

export const run = (inputs: string[], flags: TableFlags) =>
  writeTable(inputs, flags, (model) => {
    checkEncodes(model.task);
    return { content: 'features' };
  });
