// Builds native/test with plain CMake, and runs it in each configuration:
//   npm run test:core [-- sanitized nehalem arm64]
// Builds are incremental, and warnings are errors. A configuration whose tools are missing is
// skipped, unless it was asked for by name.

import { spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';

const SANITIZERS = '-fsanitize=address,undefined -fno-sanitize-recover=all';

/**
 * @typedef {object} Configuration
 * @property {string} flags For the compiler.
 * @property {string} [compiler] A cross compiler.
 * @property {string[]} [emulator] The command that runs the program.
 * @property {string} [targets] What dispatch must find there.
 * @property {string} [host] The only architecture whose own compiler can build it.
 */

/** @type {Record<string, Configuration>} */
const CONFIGURATIONS = {
  sanitized: { flags: `-O1 -g1 ${SANITIZERS}` },
  // A CPU without AVX. AddressSanitizer cannot run under qemu, so this is a build of its own.
  nehalem: {
    flags: '-O2',
    emulator: ['qemu-x86_64', '-cpu', 'Nehalem'],
    targets: 'sse2',
    host: 'x64',
  },
  arm64: {
    flags: '-O2 -static',
    compiler: 'aarch64-linux-gnu-g++',
    emulator: ['qemu-aarch64'],
    targets: 'neon',
  },
};

/** @param {string[]} command */
function run([program, ...options]) {
  const { status, stdout, stderr, error } = spawnSync(program, options, {
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
  return { succeeded: status === 0, output: error ? error.message : stdout + stderr };
}

/** What a configuration needs and this machine lacks. @param {Configuration} configuration */
function missingFor({ compiler, emulator, host }) {
  if (host && host !== process.arch) return `an ${host} machine`;
  return [compiler, emulator?.[0]].find((tool) => tool && !run([tool, '--version']).succeeded);
}

/** Stops at the first step that fails. @param {string} name */
function buildAndRun(name) {
  const { flags, compiler, emulator = [], targets } = CONFIGURATIONS[name];
  const folder = `build-core/${name}`;
  const cross = compiler ? ['-DCMAKE_SYSTEM_NAME=Linux', `-DCMAKE_CXX_COMPILER=${compiler}`] : [];
  for (const step of [
    ['cmake', '-S', '.', '-B', folder, `-DCMAKE_CXX_FLAGS=-Werror ${flags}`, ...cross],
    ['cmake', '--build', folder, '--parallel', `${availableParallelism()}`],
  ]) {
    const result = run(step);
    if (!result.succeeded) return result;
  }
  return run([...emulator, `${folder}/native/test/core_test`, ...(targets ? [targets] : [])]);
}

const asked = process.argv.slice(2);
const known = Object.keys(CONFIGURATIONS);
if (asked.some((name) => !known.includes(name))) {
  console.error(`Expected configurations among ${known.join(', ')}, received ${asked.join(', ')}`);
  process.exit(2);
}

const counts = { passed: 0, failed: 0, skipped: 0 };
for (const name of asked.length > 0 ? asked : known) {
  const missing = missingFor(CONFIGURATIONS[name]);
  if (missing) {
    console.log(`${name}: not run, because it needs ${missing}`);
    counts[asked.length > 0 ? 'failed' : 'skipped']++;
    continue;
  }
  const { succeeded, output } = buildAndRun(name);
  const passed = output.match(/^ok /gm)?.length ?? 0;
  // A build that fails, or a program that crashes, reports no failed test of its own.
  const failed = succeeded ? 0 : (output.match(/^not ok /gm)?.length ?? 1);
  if (!succeeded) console.log(output);
  console.log(`${name}: ${passed} passed, ${failed} failed`);
  counts.passed += passed;
  counts.failed += failed;
}
console.log(`${counts.passed} passed, ${counts.failed} failed, ${counts.skipped} skipped`);
process.exitCode = counts.failed > 0 ? 1 : 0;
