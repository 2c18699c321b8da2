// What the trials share: long lists, and processes to measure.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Trained } from '../data/models.ts';

export interface Setting {
  files: string[];
  model: Trained;
  /** The working folder of every process. It is deleted at the end. */
  scratch: string;
  /** A full size, reduced by --share. */
  sized(full: number): number;
  report(line: string): void;
}

export type Trial = (setting: Setting) => Promise<void>;

export const fileAt = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed()} MB`;

/** Runs some work in a new folder, which is deleted afterwards. */
export async function inScratch<Result>(work: (scratch: string) => Promise<Result>) {
  const scratch = await mkdtemp(path.join(tmpdir(), 'hyperfeatures-'));
  try {
    return await work(scratch);
  } finally {
    await rm(scratch, { recursive: true });
  }
}

/** Writes a CSV list that goes round the files, and returns its path. */
export async function listOf({ files, scratch }: Setting, images: number): Promise<string> {
  const list = path.join(scratch, `list-${images}.csv`);
  const lines = files.map((file) => `"${file.replaceAll('"', '""')}"\n`);
  function* rounds() {
    yield 'path\n';
    for (let left = images; left > 0; left -= lines.length) yield lines.slice(0, left).join('');
  }
  await pipeline(rounds, createWriteStream(list));
  return list;
}

interface Launch {
  /** A program that runs Node.js, with its arguments. */
  wrapper?: string[];
  env?: Record<string, string>;
}

type Place = Pick<Setting, 'scratch'>;

export function startNode({ scratch }: Place, words: string[], { wrapper = [], env }: Launch = {}) {
  const [program, ...rest] = [...wrapper, process.execPath, '-r', fileAt('probe.cjs'), ...words];
  const began = performance.now();
  const child = spawn(program, rest, {
    cwd: scratch,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  let said = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on('data', (text) => {
      said += text;
    });
  }
  const ended = once(child, 'close').then(async ([status]) => {
    const seconds = (performance.now() - began) / 1000;
    const usage = await readFile(path.join(scratch, `${child.pid}.usage`), 'utf8').catch(() => '');
    const [peak, cpuSeconds = 0] = usage.split(' ').map(Number);
    return { status: status as number | null, seconds, peak, cpuSeconds };
  });
  const isOver = () => (child.exitCode ?? child.signalCode) !== null;

  /** Waits until something is so of the running process. */
  async function until(isSo: (said: string) => boolean): Promise<void> {
    while (!isSo(said)) {
      if (isOver()) throw new Error(`It ended too soon:\n${said}`);
      await setTimeout(5);
    }
  }

  async function succeeded() {
    const result = await ended;
    if (result.status === 0) return { ...result, said };
    throw new Error(`It failed:\n${said}`);
  }

  return { child, ended, until, succeeded, said: () => said };
}

export const startCommand = (place: Place, words: string[], launch?: Launch) =>
  startNode(place, [fileAt('../../dist/cli/bin.cjs'), ...words], launch);

/** The arguments that encode a list into STEM.npy. */
export const encoding = ({ model }: Setting, list: string, stem: string, ...flags: string[]) => [
  ...['encode', list, '-m', model.file, '-o', `${stem}.npy`],
  ...flags,
];
