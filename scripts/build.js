// Brings a checkout up to date: dependencies, the addon and dist/. Each step is incremental, so
// that `npm test`, `npm start` and `npm run bench` can always run it and never use a stale build.

import { execSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';

/** Runs a step, and shows its output only if it fails. @param {string} command */
function run(command) {
  try {
    return execSync(command, { encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 26 });
  } catch (error) {
    const { stdout, stderr } = /** @type {{ stdout: string, stderr: string }} */ (error);
    console.error(`${command} failed:\n${stdout}${stderr}`);
    process.exit(1);
  }
}

/** @param {string} file */
const modified = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified('node_modules/.package-lock.json') + 5000 < modified('package-lock.json')) {
  console.error('Installing dependencies...');
  run('npm ci --include=dev --ignore-scripts');
}

// make tracks the contents of the sources, but not which of them exist.
const sources = run('node native/build-inputs.cjs core binding');
const record = 'build/sources.txt';
if (!existsSync(record) || readFileSync(record, 'utf8') !== sources) {
  console.error('Compiling the C++ core...');
  run('node-gyp configure');
  writeFileSync(record, sources);
}
run('node-gyp build --jobs max');
run('tsc');
