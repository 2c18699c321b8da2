// Runs the Python programs of test/oracles/.

import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { rowsOf } from './numbers.js';

const fileAt = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const python =
  process.env.HYPERFEATURES_PYTHON || [fileAt('../../.peers/bin/python')].find(existsSync);

/** The options of a test that calls {@link oracle}. */
export const needsPython = {
  skip: !python && 'needs Python: run `npm run peers`, or set HYPERFEATURES_PYTHON',
};

/** A Matrix travels as a list of rows, and a typed array as a list. */
function asLists(_, value) {
  if (ArrayBuffer.isView(value)) return [...value];
  return ArrayBuffer.isView(value?.data) && 'cols' in value ? rowsOf(value) : value;
}

/** Calls the function `name` of test/oracles/MODULE.py with keyword arguments. */
export function oracle(module, name, keywords) {
  const output = execFileSync(python, ['-B', fileAt('../oracles/call.py'), module, name], {
    input: JSON.stringify(keywords, asLists),
    env: { ...process.env, OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1' },
    maxBuffer: 2 ** 28,
  });
  return JSON.parse(output);
}
