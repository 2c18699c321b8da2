// Installs the package as a user would, in an empty folder whose path has a space, and runs the
// main job there:   npm run test:package [-- tarball | git]
// The install from git compiles the addon on the way.

import assert from 'node:assert/strict';
import { execSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import sharp from 'sharp';

const ROOT = process.cwd();
const scratch = mkdtempSync(path.join(tmpdir(), 'hyperfeatures '));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** @param {string} command @param {string} cwd */
const run = (command, cwd) => execSync(command, { cwd, encoding: 'utf8', stdio: 'pipe' });

/** The ELF header's number for each processor. */
const MACHINES = { x64: 62, arm64: 183 };

/** @param {string} folder */
function installTarball(folder) {
  const name = run(`npm pack --silent --pack-destination "${scratch}"`, ROOT).trim();
  const tarball = `"${path.join(scratch, name)}"`;
  run(`npx publint run ${tarball} --strict`, ROOT);
  run(`npx attw ${tarball}`, ROOT);
  run(`npm install --ignore-scripts ${tarball}`, folder);

  const installed = path.join(folder, 'node_modules/hyperfeatures');
  assert.ok(!existsSync(path.join(installed, 'build')), 'something was compiled');
  if (process.platform !== 'linux' || process.arch !== 'x64') return;
  const canCrossCompile = spawnSync('aarch64-linux-gnu-g++', ['--version']).status === 0;
  for (const [architecture, machine] of Object.entries(MACHINES)) {
    if (architecture === 'arm64' && !canCrossCompile) continue;
    const addon = path.join(installed, `prebuilds/linux-${architecture}/hyperfeatures.glibc.node`);
    assert.equal(readFileSync(addon).readUInt16LE(18), machine);
  }
}

/** @param {string} folder */
function installFromGit(folder) {
  // A repository of its own holds the files as they are now, committed or not.
  const repository = mkdtempSync(path.join(tmpdir(), 'hyperfeatures-git-'));
  process.on('exit', () => rmSync(repository, { recursive: true, force: true }));
  run('git init --bare', repository);
  const git = `git --git-dir="${repository}" --work-tree=. -c user.name=test -c user.email=test`;
  run(`${git} add --all && ${git} commit --no-gpg-sign --message=snapshot`, ROOT);
  run(`npm install "git+${pathToFileURL(repository)}"`, folder);
}

/** @param {string} folder */
async function runMainJob(folder) {
  mkdirSync(path.join(folder, 'my photos'));
  for (let index = 0; index < 10; index++) {
    const noise = /** @type {const} */ ({ type: 'gaussian', mean: 128, sigma: 10 + 5 * index });
    await sharp({
      create: { width: 160, height: 120, channels: 3, background: 'grey', noise },
    }).toFile(path.join(folder, `my photos/${index}.${index % 2 ? 'jpg' : 'png'}`));
  }
  const command = 'npx --no -- hyperfeatures';
  run(`${command} train "my photos" -o model.safetensors --words 20,10 --backend native`, folder);
  run(`${command} encode "my photos" -m model.safetensors -o x.npy --backend native`, folder);

  const script = `
    const { loadModel } = require('hyperfeatures');
    import('hyperfeatures/kernels').then(async ({ readNpy }) => {
      const model = await loadModel('model.safetensors');
      const { data, rows, cols } = await readNpy('x.npy');
      require('node:assert').deepEqual(await model.encode('my photos/0.png'), data.slice(0, cols));
      console.log(model.backend.name + ' ' + rows);
    });`;
  writeFileSync(path.join(folder, 'check.cjs'), script);
  assert.equal(run('node check.cjs', folder).trim(), 'native 10');
}

/** @type {Record<string, (folder: string) => void>} */
const INSTALLS = { tarball: installTarball, git: installFromGit };

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(INSTALLS)) {
  const folder = path.join(scratch, `from ${name}`);
  mkdirSync(folder);
  writeFileSync(path.join(folder, 'package.json'), '{ "private": true }');
  INSTALLS[name](folder);
  await runMainJob(folder);
  console.log(`The main job runs natively after an install from ${name}.`);
}
