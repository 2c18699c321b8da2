// Installs, in .peers/, the Python libraries that the tests and the benchmarks compare against.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';

const ENVIRONMENT = 'bench/peers/environment.yml';
const PREFIX = path.resolve('.peers');

/** A copy of the environment file, written once everything in it is installed. */
const RECORD = path.join(PREFIX, 'environment.yml');

const wanted = readFileSync(ENVIRONMENT, 'utf8');
if (existsSync(RECORD) && readFileSync(RECORD, 'utf8') === wanted) {
  console.error('.peers is up to date.');
  process.exit(0);
}

const installer = ['micromamba', 'mamba', 'conda'].find(
  (name) => spawnSync(name, ['--version']).status === 0,
);
if (!installer) {
  console.error(
    'The peers come from conda-forge, and none of micromamba, mamba and conda is on PATH.\n' +
      'Install one and run this again, or set HYPERFEATURES_PYTHON to a Python that has the ' +
      `packages of ${ENVIRONMENT}.`,
  );
  process.exit(1);
}

rmSync(PREFIX, { recursive: true, force: true });
const options = ['env', 'create', '--yes', '--quiet', '--prefix', PREFIX, '--file', ENVIRONMENT];
console.error(`Installing ${ENVIRONMENT} with ${installer}...`);
if (spawnSync(installer, options, { stdio: 'inherit' }).status !== 0) {
  console.error(`${installer} could not create .peers.`);
  process.exit(1);
}
writeFileSync(RECORD, wanted);
