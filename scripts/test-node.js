// Runs the tests on other releases of Node.js, which it installs from conda-forge into .nodes/:
//   npm run test:node [-- 22 24 test/cli/usage.test.js]
// The addon is built once: Node-API lets every release load it.

import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';

const words = process.argv.slice(2);
const asked = words.filter((word) => /^\d+$/.test(word));
const forTap = words.filter((word) => !asked.includes(word));

for (const major of asked.length > 0 ? asked : ['22', '24']) {
  const prefix = path.resolve('.nodes', major);
  const node = path.join(prefix, 'bin/node');
  if (!existsSync(node)) {
    const options = ['create', '--yes', '--quiet', '-p', prefix, '-c', 'conda-forge'];
    const { status } = spawnSync('micromamba', [...options, `nodejs=${major}`], {
      stdio: 'inherit',
    });
    if (status !== 0)
      throw new Error(`micromamba, which must be on PATH, did not install Node.js ${major}`);
  }
  const env = { ...process.env, PATH: `${path.dirname(node)}${path.delimiter}${process.env.PATH}` };
  spawnSync(node, ['--version'], { stdio: 'inherit' });
  const { status } = spawnSync('tap', forTap, { env, stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
