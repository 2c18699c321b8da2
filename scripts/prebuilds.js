// Puts the addon in prebuilds/, from where a package loads it with no compiler and no install
// script. On Linux x64 it also cross-compiles for arm64. `npm pack` runs it after the build.

import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';

const ADDON = 'build/Release/hyperfeatures.node';
const CROSS_FOLDER = 'build-arm64';
const CROSS_PREFIX = 'aarch64-linux-gnu-';

const isLinux = process.platform === 'linux';
const isMusl = existsSync('/etc/alpine-release');

/** node-gyp-build reads the tag, and loads no addon that was built for another C library. */
const TAG = isLinux ? `.${isMusl ? 'musl' : 'glibc'}` : '';

/** @param {string} addon @param {string} architecture @param {string} toolPrefix */
function publish(addon, architecture, toolPrefix) {
  const file = `prebuilds/${process.platform}-${architecture}/hyperfeatures${TAG}.node`;
  mkdirSync(path.dirname(file), { recursive: true });
  copyFileSync(addon, file);
  if (isLinux) execFileSync(`${toolPrefix}strip`, [file]);
  console.error(`Wrote ${file}`);
}

/** It works in a folder of its own, so that it is incremental and leaves build/ as it is. */
function crossCompile() {
  mkdirSync(CROSS_FOLDER, { recursive: true });
  for (const name of ['binding.gyp', 'native', 'node_modules']) {
    rmSync(path.join(CROSS_FOLDER, name), { force: true });
    symlinkSync(`../${name}`, path.join(CROSS_FOLDER, name));
  }
  const env = { ...process.env, CC: `${CROSS_PREFIX}gcc`, CXX: `${CROSS_PREFIX}g++` };
  const words = ['configure', 'build', '--arch=arm64', '--jobs=max', '--loglevel=error'];
  execFileSync('node-gyp', words, { cwd: CROSS_FOLDER, env });
  return path.join(CROSS_FOLDER, ADDON);
}

publish(ADDON, process.arch, '');

if (isLinux && !isMusl && process.arch === 'x64') {
  rmSync('prebuilds/linux-arm64', { recursive: true, force: true });
  if (spawnSync(`${CROSS_PREFIX}g++`, ['--version']).status === 0) {
    publish(crossCompile(), 'arm64', CROSS_PREFIX);
  } else {
    console.error(`There is no prebuild for arm64: it needs ${CROSS_PREFIX}g++.`);
  }
}
