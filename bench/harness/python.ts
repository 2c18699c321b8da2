// The peers' side of the benchmark: one Python process, which answers a line of JSON with another.

import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { types } from 'node:util';
import { readNpy } from 'hyperfeatures/kernels';
import type { Contender } from './race.ts';

const inCheckout = (file: string) => fileURLToPath(new URL(`../../${file}`, import.meta.url));

export function findPython(): string | undefined {
  const installed = inCheckout('.peers/bin/python');
  return process.env.HYPERFEATURES_PYTHON || (existsSync(installed) ? installed : undefined);
}

const ENVIRONMENT = {
  OMP_NUM_THREADS: '1',
  OPENBLAS_NUM_THREADS: '1',
  MKL_NUM_THREADS: '1',
  VECLIB_MAXIMUM_THREADS: '1',
  OPENCV_FOR_THREADS_NUM: '1',
  // glibc keeps freed memory, so NumPy's temporaries cost no more than preallocated arrays.
  MALLOC_MMAP_MAX_: '0',
  MALLOC_TRIM_THRESHOLD_: `${2 ** 30}`,
  // Some machines set these to hold OpenBLAS to an older, slower kernel.
  OPENBLAS_CORETYPE: undefined,
  OPENBLAS_L2_SIZE: undefined,
};

export class Python {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #replies: AsyncIterator<string>;
  readonly #folder: string;
  #problem = 'it stopped';

  /** Arrays cross as files in `folder`, which this empties for each case. */
  constructor(executable: string, folder: string) {
    this.#folder = folder;
    this.#child = spawn(executable, [inCheckout('bench/peers/serve.py')], {
      stdio: ['pipe', 'pipe', 'inherit'],
      env: { ...process.env, ...ENVIRONMENT },
    });
    this.#child.on('error', (error) => {
      this.#problem = error.message;
    });
    this.#child.stdin.on('error', () => {}); // The missing reply reports it.
    this.#replies = createInterface({ input: this.#child.stdout })[Symbol.asyncIterator]();
  }

  versions(): Promise<Record<string, string>> {
    return this.#ask('versions', {});
  }

  /** Sets up the peers of a task on an input. `problems` names those that cannot run. */
  async enter(task: string, input: unknown) {
    rmSync(this.#folder, { recursive: true, force: true });
    mkdirSync(this.#folder);
    type Entered = { names: string[]; problems: string[] };
    const { names, problems } = await this.#ask<Entered>('enter', { task, given: input });
    const file = path.join(this.#folder, 'answer.npy');
    const contenders = names.map(
      (name): Contender => ({
        name,
        role: 'peer',
        share: 1,
        time: (calls) => this.#ask('time', { name, calls }),
        answer: async () => {
          await this.#ask('answer', { name, file });
          return (await readNpy(file)).data;
        },
      }),
    );
    return { contenders, problems };
  }

  close(): void {
    this.#child.kill();
  }

  async #ask<Reply>(command: string, parameters: object): Promise<Reply> {
    this.#child.stdin.write(`${this.#serialise({ command, parameters })}\n`);
    const line = await this.#replies.next();
    if (line.done) throw new Error(`The peers' Python gave no reply: ${this.#problem}`);
    const { reply, error } = JSON.parse(line.value);
    if (error) throw new Error(`A peer failed: ${error}`);
    return reply;
  }

  /** JSON in which each typed array is the name of a file that holds its bytes. */
  #serialise(request: object): string {
    const folder = this.#folder;
    let arrays = 0;
    return JSON.stringify(request, function (this: Record<string, unknown>, key, value) {
      const array = this[key]; // `value` has been through a Buffer's own toJSON().
      if (!types.isTypedArray(array)) return value;
      const file = path.join(folder, `${arrays++}.bin`);
      writeFileSync(file, array);
      return { file, dtype: array[Symbol.toStringTag].replace('Array', '').toLowerCase() };
    });
  }
}
