import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { pMapIterable } from 'p-map';
import type { Backend, BackendName } from '../backend/backend.js';
import { loadBackend } from '../backend/load.js';
import { abortError } from '../base/errors.js';
import { type CallOptions, callShape, parseOptions } from '../base/options.js';
import { contextFor } from './context.js';
import type { Operation } from './operation.js';
import { defaultThreads, runInPool } from './pool.js';
import { Semaphore } from './semaphore.js';

/** The options of every call that computes. */
export interface RunOptions {
  /** The maximum number of threads. Default: the cores that the process may use. */
  threads?: number;
  /** Default: 'native' if the addon loads, or else 'typescript' with a warning. */
  backend?: BackendName;
  /** Stops the call, which rejects with the code ABORTED. */
  signal?: AbortSignal;
}

export type AnyIterable<T> = Iterable<T> | AsyncIterable<T>;

/** How far one stage of a long call is. */
export interface Progress {
  stage: string;
  done: number;
  /** Absent where the input is of unknown length. */
  total?: number;
}

/** A long call's job, and the callbacks for its progress and warnings. */
export interface Reporter {
  readonly job: Job;
  progress(stage: string, done: number, total?: number): void;
  warn(message: string): void;
}

interface Continued<Input, Output> extends Operation<Input, Output> {
  continuation?(job: Job, output: never, input: Input): Promise<Output>;
}

/**
 * Adds a second step to an operation. It runs on the calling thread, and may start more operations.
 */
export function withContinuation<Input, First, Output>(
  operation: Operation<Input, First>,
  continuation: (job: Job, output: First, input: Input) => Promise<Output>,
): Continued<Input, Output> {
  return { ...(operation as Operation<Input, never>), continuation };
}

/** About three milliseconds of multiply-adds: less than that is not worth another thread. */
const SMALL_WORK = { native: 4e8, typescript: 3e6 };

/** Results that may wait for the consumer, per thread, so that one slow input idles no thread. */
const READ_AHEAD = 4;

/** Runs operations on a share of the pool. The calling thread only schedules. */
export class Job {
  private constructor(
    readonly backend: Backend,
    readonly threads: number,
    private readonly share: Semaphore,
    readonly signal?: AbortSignal,
    readonly isInline = false,
  ) {
    // Every waiting operation listens, and each stops listening when it starts.
    if (signal) setMaxListeners(0, signal);
  }

  static start({ threads = defaultThreads(), backend, signal }: RunOptions): Job {
    return new Job(loadBackend(backend), threads, new Semaphore(threads), signal);
  }

  /** The same share of the pool, for a call with its own signal. */
  until(signal?: AbortSignal): Job {
    return new Job(this.backend, this.threads, this.share, signal, this.isInline);
  }

  /** The same job on the calling thread. */
  inline(): Job {
    return new Job(this.backend, 1, this.share, this.signal, true);
  }

  /** Inline if the whole job is so small that handing it over would cost more than doing it. */
  sized(multiplyAdds: number): Job {
    return multiplyAdds <= SMALL_WORK[this.backend.name] ? this.inline() : this;
  }

  throwIfAborted(): void {
    if (this.signal?.aborted) throw abortError(this.signal);
  }

  /**
   * On abort this rejects at once. An operation that has started still finishes, but all are short.
   */
  run<Input, Output>(operation: Continued<Input, Output>, input: Input): Promise<Output> {
    const work = this.isInline
      ? this.#runHere(operation, input)
      : this.share.hold(() => runInPool(operation, input, this), this.signal);
    const { continuation } = operation;
    return this.abortable(
      continuation ? work.then((first) => continuation(this, first as never, input)) : work,
    );
  }

  /** Runs an operation on each input, and yields the outputs in order. It reads only a little ahead. */
  map<Input, Output>(
    operation: Operation<Input, Output>,
    inputs: AnyIterable<Input>,
  ): AsyncIterable<Output> {
    return this.ordered(inputs, (input) => this.run(operation, input));
  }

  /** As {@link map}, for any function that runs operations. */
  async *ordered<Input, Output>(
    inputs: AnyIterable<Input>,
    work: (input: Input) => Promise<Output>,
  ): AsyncGenerator<Output> {
    const limits = { concurrency: this.threads, backpressure: READ_AHEAD * this.threads };
    const outputs = pMapIterable(inputs, work, limits)[Symbol.asyncIterator]();
    try {
      for (;;) {
        // The source may be waiting for ever, and an abort must not wait with it.
        const next = await this.abortable(outputs.next());
        if (next.done) return;
        yield next.value as Output;
      }
    } finally {
      outputs.return?.().catch(() => {});
    }
  }

  /** Runs `work` on each input for its effect, and tells `onDone` how many are finished. */
  async each<Input>(
    inputs: AnyIterable<Input>,
    work: (input: Input) => Promise<unknown>,
    onDone?: (count: number) => void,
  ): Promise<void> {
    let count = 0;
    for await (const _ of this.ordered(inputs, work)) onDone?.(++count);
  }

  async all<Input, Output>(operation: Operation<Input, Output>, inputs: AnyIterable<Input>) {
    return Array.fromAsync(this.map(operation, inputs));
  }

  /** Settles as `work` does, or rejects as soon as the job is aborted. */
  abortable<T>(work: Promise<T>): Promise<T> {
    const { signal } = this;
    if (!signal) return work;
    return new Promise((resolve, reject) => {
      const abort = () => reject(abortError(signal));
      if (signal.aborted) abort();
      signal.addEventListener('abort', abort, { once: true });
      work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    });
  }

  async #runHere<Input, Output>(
    operation: Operation<Input, Output>,
    input: Input,
  ): Promise<Output> {
    this.throwIfAborted();
    const output = await operation.run(contextFor(this.backend), input);
    await setImmediate(); // A loop of small calls must not starve the host's timers.
    return output;
  }
}

/** The job for one call: a model's share of the pool, with the call's own signal. */
export function jobForCall(job: Job, options?: CallOptions): Job {
  const call = job.until(options && parseOptions(callShape, options).signal);
  call.throwIfAborted();
  return call;
}
