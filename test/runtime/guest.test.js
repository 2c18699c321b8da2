// Long work, as its host sees it. These count turns, images and bytes, and never time.

import { readFile } from 'node:fs/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { mapImages } from '../../dist/images/operations.js';
import { Job } from '../../dist/runtime/job.js';
import { collect, until } from '../support/checks.js';
import { scene, sharpOf } from '../support/images.js';
import { scenes, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { gated } from '../support/operations.js';
import { runScript } from '../support/processes.js';

const model = await smallModel({ threads: 1 });

t.test("the host's timers and file reads go on during training", async (t) => {
  const stages = { seen: new Set(), now: undefined };
  const served = new Set();
  const onProgress = ({ stage }) => {
    stages.seen.add(stage);
    stages.now = stage;
  };
  const timer = setInterval(
    () => readFile(new URL(import.meta.url)).then(() => served.add(stages.now)),
    1,
  );
  await smallModel({ stride: 2, iterations: 20, onProgress }, scenes(16));
  clearInterval(timer);
  t.ok(served.size > stages.seen.size / 2, `in ${served.size} of ${stages.seen.size} stages`);
});

t.test('an abort drops the rest of a batch that is under way', async (t) => {
  const controller = new AbortController();
  const job = Job.start({ threads: 1, signal: controller.signal });
  const [started, open] = times(2, () => new Int32Array(new SharedArrayBuffer(4)));
  const settings = { limits: {}, started, open, gate: 1000 };
  const stream = collect(mapImages(job, gated, Array(2000).fill('image'), settings));
  await until(() => Atomics.load(started, 0) > settings.gate);
  controller.abort();
  await t.rejects(stream, { code: 'ABORTED' });
  Atomics.store(open, 0, 1);
  Atomics.notify(open, 0);
  await job.until(undefined).run(gated, { samples: [], settings });
  t.equal(started[0], settings.gate + 1);
});

t.test('memory levels off', async (t) => {
  const encodeAt = (index) => sharpOf(scene(index, 40 + 9 * index, 200 - 7 * index));
  const images = await Promise.all(
    times(12, (index) =>
      encodeAt(index)
        .toFormat(index % 4 ? 'jpeg' : 'png')
        .toBuffer(),
    ),
  );
  const heavy = (await smallModel({ coder: 'vq', words: [700] })).toBuffer();
  // Garbage swings a reading by tens of megabytes. So this thread's is collected, and the median of
  // the later rounds evens out the pool's.
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  async function residentAfter(rounds) {
    const readings = [];
    for (let round = 0; round < rounds; round++) {
      const loaded = await loadModel(heavy, { threads: 1 });
      await loaded.encode(images[0]);
      await loaded.close();
      await collect(model.encodeAll(images.slice((round % 3) * 4, (round % 3) * 4 + 4)));
      if (round % 10 === 0) collectGarbage();
      if (round >= rounds / 2) readings.push(process.memoryUsage.rss());
    }
    return readings.sort((a, b) => a - b)[readings.length >> 1];
  }
  const settled = await residentAfter(300);
  const growth = (await residentAfter(300)) - settled;
  // To keep one copy of each of those models would take 107 MB.
  t.ok(growth < 60e6, `it grew by ${(growth / 1e6).toFixed()} MB`);
});

t.test("the host's settings of sharp survive", async (t) => {
  const { stdout } = await runScript(`
    import sharp from 'sharp';
    import { train } from 'hyperfeatures';
    import { photo, SMALL } from './test/support/models.js';
    sharp.cache({ memory: 7, files: 3, items: 5 });
    sharp.concurrency(3);
    const examples = [1, 2, 3, 4].map((seed) => ({ image: photo(seed), label: 'ab'[seed % 2] }));
    const model = await train(examples, { ...SMALL, task: 'classify', threads: 2 });
    await model.overlay(photo(1), await model.predict(photo(1)));
    console.log(...Object.values(sharp.cache()).map(({ max }) => max), sharp.concurrency());`);
  t.equal(stdout.trim(), '7 3 5 3');
});
