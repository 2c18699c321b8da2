// Runs the command, or a script that uses the library, in a process of its own.

import { execFile } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const COMMAND = fileURLToPath(new URL('../../dist/cli/bin.cjs', import.meta.url));

/** tap adds its hooks to the NODE_OPTIONS of every child, and a user's process has none. */
const UNHOOKED = process.platform === 'win32' ? [] : ['env', 'NODE_OPTIONS='];

/** Only a guard against a hang. It is shorter than the pool's own idle timeout. */
const HANG_MILLISECONDS = 55_000;

/** Resolves to { status, stdout, stderr }. The status of a killed process is its signal. */
export function runNode(
  args,
  { cwd = ROOT, env, stdin = '', onStart, wrapper = [], timeout = HANG_MILLISECONDS } = {},
) {
  const [program, ...words] = [...UNHOOKED, ...wrapper, process.execPath, ...args];
  const options = {
    cwd,
    env: { ...process.env, ...env },
    timeout,
    killSignal: 'SIGKILL',
    maxBuffer: 2 ** 26,
  };
  return new Promise((resolve) => {
    const child = execFile(program, words, options, (_, stdout, stderr) =>
      resolve({ status: child.exitCode ?? child.signalCode, stdout, stderr }),
    );
    child.stdin.on('error', () => {}); // A child may end before it reads.
    if (onStart) onStart(child);
    else child.stdin.end(stdin);
  });
}

/** Copies the built package into a folder, for a test that changes it. Returns its command. */
export function copyPackage(folder) {
  for (const name of ['dist', 'package.json']) {
    cpSync(path.join(ROOT, name), path.join(folder, name), { recursive: true });
  }
  for (const name of ['node_modules', 'build']) {
    symlinkSync(path.join(ROOT, name), path.join(folder, name), 'junction');
  }
  return path.join(folder, path.relative(ROOT, COMMAND));
}

/** A file that runs the command once `patch` has changed `Model.prototype`, as `prototype`. */
export const patchedCommand = (patch) => `
  const { Model: { prototype } } = await import('${new URL('../../dist/model/model.js', import.meta.url)}');
  ${patch};
  await import('${new URL('../../dist/cli/bin.cjs', import.meta.url)}');`;

/** Runs the command after a line of shell, such as `ulimit -n 64`. */
export const after = (line) => ({ wrapper: ['bash', '-c', `${line} && exec "$@"`, 'bash'] });
export const needsShell = { skip: process.platform === 'win32' && 'needs bash' };

/** `line` is split at spaces. */
export const runCommand = (line, options) =>
  runNode([options?.command ?? COMMAND, ...line.split(' ').filter(Boolean)], options);

/** `source` is an ES module, whose imports start from the root of the checkout. */
export const runScript = (source, options) =>
  runNode(['--input-type=module', '--eval', source], options);

/** As runCommand, without waiting. `said()` is its stderr so far, and `ended` its result. */
export function startCommand(line, options) {
  const started = {};
  let stderr = '';
  started.said = () => stderr;
  started.ended = runCommand(line, {
    ...options,
    onStart(child) {
      started.child = child;
      child.stderr.on('data', (text) => {
        stderr += text;
      });
    },
  });
  started.isOver = () => (started.child.exitCode ?? started.child.signalCode) !== null;
  return started;
}

function flagOf([name, value]) {
  const flag = name.replace(/[A-Z]/g, '-$&').toLowerCase();
  if (typeof value === 'boolean') return value ? `--${flag}` : `--no-${flag}`;
  return `--${flag} ${value}`;
}

/** The library's options as the command's flags. */
export const flagsOf = (settings) => Object.entries(settings).map(flagOf).join(' ');
