// How long the process goes on computing after an abort.

import { setTimeout } from 'node:timers/promises';
import { loadModel, type TrainOptions, train } from 'hyperfeatures';
import { CLOCKS } from '../harness/clocks.ts';
import type { Trial } from './trial.ts';

const STEP_MILLISECONDS = 10;

/** The milliseconds until the process uses under a third of a core, and stays so. */
async function timeToQuiet(): Promise<number> {
  const start = performance.now();
  let busyUntil = start;
  while (performance.now() - busyUntil < 10 * STEP_MILLISECONDS) {
    const used = CLOCKS.cpu();
    await setTimeout(STEP_MILLISECONDS);
    if (CLOCKS.cpu() - used > STEP_MILLISECONDS / 3) busyUntil = performance.now();
  }
  return busyUntil - start;
}

type Work = (signal: AbortSignal) => Promise<unknown>;

/** Aborts the work at even steps through its length. */
async function delaysOf(work: Work, aborts: number): Promise<number[]> {
  const start = performance.now();
  await work(new AbortController().signal);
  const length = performance.now() - start;
  const delays: number[] = [];
  for (let step = 0.5; step < aborts; step++) {
    const controller = new AbortController();
    const ending = work(controller.signal).catch((error) => {
      if (error.code !== 'ABORTED') throw error;
    });
    await setTimeout((length * step) / aborts);
    controller.abort();
    delays.push(await timeToQuiet());
    await ending;
  }
  return delays;
}

export const abort: Trial = async ({ files, model: { file }, sized, report }) => {
  const model = await loadModel(file);
  const examples = files.map((image, index) => ({ image, label: `${index % 2}` }));
  const training = (options: TrainOptions) => (signal: AbortSignal) =>
    train(examples, { ...options, signal });
  const works: Record<string, Work> = {
    async encodeAll(signal) {
      for await (const _ of model.encodeAll(Array(8).fill(files).flat(), { signal }));
    },
    'training a classifier': training({ task: 'classify' }),
    'training with topics': training({ words: [200, 100], topics: [100], iterations: 5 }),
  };
  for (const [name, work] of Object.entries(works)) {
    const delays = await delaysOf(work, sized(10));
    report(
      `${name}: quiet within ${Math.max(...delays).toFixed()} ms, at worst of ${delays.length}`,
    );
  }
};
