// Times contenders against each other. They take turns, so that noise falls on all alike.

import { CLOCKS, type ClockName } from './clocks.ts';

export type Role = 'native' | 'fallback' | 'peer' | 'extra';

export interface Contender {
  name: string;
  role: Role;
  /** The share of the case's work that one call does. */
  share: number;
  /** Does the work so many times, and returns the milliseconds that all of it took. */
  time(calls: number): Promise<number>;
  /** The last call's result, as flat numbers. */
  answer?(): Promise<Float32Array>;
}

/** Short calls are repeated to fill a sample this long, far above any clock's resolution. */
const SAMPLE_MILLISECONDS = 100;
const WARM_UP_MILLISECONDS = 300;

/** A contender that has used this much time stops at three samples. */
const BUDGET_MILLISECONDS = 3000;
const MIN_SAMPLES = 3;

export function timer(work: () => unknown, clock: ClockName = 'cpu'): Contender['time'] {
  return async (calls) => {
    const start = CLOCKS[clock]();
    for (let call = 0; call < calls; call++) await work();
    return CLOCKS[clock]() - start;
  };
}

/** Fills caches, starts threads and lets the compiler settle. Returns the last time of a call. */
async function warmUp(contender: Contender) {
  const start = performance.now();
  for (let calls = 1; ; calls *= 2) {
    const before = performance.now();
    const measured = (await contender.time(calls)) / calls;
    const end = performance.now();
    if (end - start >= WARM_UP_MILLISECONDS) return { measured, wall: (end - before) / calls };
  }
}

/** Returns each contender's samples: the milliseconds of one call. */
export async function race(contenders: Contender[], repeats: number): Promise<number[][]> {
  const lanes = [];
  for (const contender of contenders) {
    lanes.push({ contender, ...(await warmUp(contender)), samples: [] as number[], spent: 0 });
  }

  // A peer that takes seconds, and twice as long as another, cannot win: one run will do.
  const peers = lanes.filter(({ contender }) => contender.role === 'peer');
  const hopeless = Math.max(2000, 2 * Math.min(...peers.map(({ measured }) => measured)));
  for (const lane of peers) if (lane.measured > hopeless) lane.samples.push(lane.measured);
  const running = lanes.filter(({ samples }) => samples.length === 0);

  for (let round = 0; round < repeats; round++) {
    for (const lane of running) {
      if (round >= MIN_SAMPLES && lane.spent > BUDGET_MILLISECONDS) continue;
      const calls = Math.ceil(SAMPLE_MILLISECONDS / lane.wall);
      const start = performance.now();
      lane.samples.push((await lane.contender.time(calls)) / calls);
      lane.spent += performance.now() - start;
    }
  }
  return lanes.map(({ samples }) => samples);
}

/** The median, and the spread: half the interquartile range, as a share of the median. */
export function summarise(samples: number[]): { median: number; spread?: number } {
  const sorted = samples.toSorted((a, b) => a - b);
  const quantile = (share: number) => {
    const place = share * (sorted.length - 1);
    const below = sorted[Math.floor(place)];
    return below + (place % 1) * (sorted[Math.ceil(place)] - below);
  };
  const median = quantile(0.5);
  if (sorted.length < 2) return { median };
  return { median, spread: (quantile(0.75) - quantile(0.25)) / (2 * median) };
}
