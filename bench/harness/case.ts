// What a benchmark case is. The files in ../cases/ are lists of these.

import type { BackendName } from 'hyperfeatures';
import type { Workload } from '../data/workload.ts';
import type { ClockName } from './clocks.ts';

/** Headline cases always run; `--sweep` adds the others. */
export type Tier = 'headline' | 'sweep';

/** The options that make a call of the library run on one backend and one thread. */
export interface Engine {
  backend: BackendName;
  threads: 1;
}

type Awaitable<T> = T | Promise<T>;

/** A figure that shows whether the contenders did equally good work. It is never timed. */
export interface Quality<Input, Result> {
  name: string;
  /** True if the answer to the start of the input can be scored against the start of native's. */
  isRowByRow?: boolean;
  /** A result as flat numbers, in the order in which the peers give theirs. */
  flatten(result: Result): Float32Array;
  score(answer: Float32Array, native: Float32Array, input: Input): Awaitable<number>;
}

/** A further contender in this process. It is shown, but is not a peer. */
export interface Extra<Input> {
  name: string;
  run(input: Input): unknown;
  /** Default: the case's. */
  clock?: ClockName;
}

export interface Case<Input = unknown, Result = unknown> {
  /** What the command line filters by. */
  name: string;
  tier: Tier;
  /** Makes the input, which every contender shares. It is not timed. */
  prepare(workload: Workload): Awaitable<Input>;
  size(input: Input): string;
  /** The work that is timed, once for each backend. */
  run(input: Input, engine: Engine): Awaitable<Result>;

  /** How many images one run covers. Times are then for one image. */
  images?(input: Input): number;
  /** The floating-point operations of one run, by the textbook algorithm. */
  operations?(input: Input): number;
  /** Less work for a slow fallback, and what share of the whole that is. */
  reduce?(input: Input): { input: Input; share: number };
  /** False where the fallback's time would say nothing. */
  fallback?: false;
  /** Default: 'cpu'. */
  clock?: ClockName;

  /** 'file.task': the functions in ../peers/file.py that are marked `@peer("task", ...)`. */
  peers?: string;
  extras?: Extra<Input>[];
  quality?: Quality<Input, Result>;
  /** A remark on the median milliseconds, which are given by contender: 'native', or an extra. */
  remark?(medians: Record<string, number>): string;
}

/** Infers the input's type from `prepare` alone, which must come first. */
export function defineCase<Input, Result>(
  definition: Pick<Case<Input>, 'prepare'> & Omit<Case<NoInfer<Input>, Result>, 'prepare'>,
): Case {
  return definition as Case;
}

/** One case for each headline size, and one for each size of the sweep. */
export function atSizes<Size>(
  sizes: Record<Tier, Size[]>,
  caseAt: (size: Size, tier: Tier) => Case,
): Case[] {
  return (['headline', 'sweep'] as const).flatMap((tier) =>
    sizes[tier].map((size) => caseAt(size, tier)),
  );
}
