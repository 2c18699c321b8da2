// The pool as a guest in someone's process.

import { existsSync, readFileSync } from 'node:fs';
import t from 'tap';
import { runNode, runScript } from '../support/processes.js';

const TRAIN = `
  const { photo, scenes, smallModel } = await import('./test/support/models.js');
  const model = await smallModel({ threads: 2 });`;

/** Leaves work under way on the pool. */
const GET_BUSY = `${TRAIN}
  const { thumbnails } = await import('./test/support/jobs.js');
  const kinds = [scenes(1)[0], photo(1), thumbnails[0]];
  const stream = model.encodeAll(Array(3e4).fill(kinds).flat());
  for (let taken = 0; taken < 20; taken++) await stream.next();`;

/** The same, with nearly all of the time spent in libjpeg. */
const DECODE_JPEGS = `${TRAIN}
  const { scene, sharpOf } = await import('./test/support/images.js');
  const jpeg = await sharpOf(scene(1, 600, 450)).jpeg({ quality: 100, progressive: true }).toBuffer();
  const stream = model.encodeAll(Array(3e4).fill(jpeg));
  for (let taken = 0; taken < 8; taken++) await stream.next();`;

const done = { status: 0, stdout: 'done\n', stderr: '' };

t.test('an idle pool does not hold the process open', async (t) => {
  t.strictSame(await runScript(`${TRAIN} console.log('done');`), done);
});

t.test('nor does a stream that was left unfinished', async (t) => {
  t.strictSame(await runScript(`${GET_BUSY} console.log('done');`), done);
});

t.test('process.exit() in the middle of work', async (t) => {
  const ended = await runScript(`${GET_BUSY} process.exit(7);`);
  t.strictSame(ended, { status: 7, stdout: '', stderr: '' });
});

t.test('process.exit() while JPEGs are being decoded', async (t) => {
  const script = `${DECODE_JPEGS}
    setTimeout(() => process.exit(7), 5);
    for await (const _ of stream);`;
  for (let run = 0; run < 2; run++) {
    t.strictSame(await runScript(script), { status: 7, stdout: '', stderr: '' });
  }
});

t.test("terminating the host's own worker in the middle of work", async (t) => {
  for (const work of [GET_BUSY, DECODE_JPEGS, DECODE_JPEGS]) {
    t.strictSame(await runScript(terminating(work)), done);
  }
});

function terminating(work) {
  const inWorker = `(async () => {
    ${work}
    require('node:worker_threads').parentPort.postMessage('busy');
    for await (const _ of stream);
  })()`;
  return `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] });
    await once(worker, 'message');
    await worker.terminate();
    console.log('done');`;
}

t.test('require, and import beside it, in several worker threads', async (t) => {
  const inWorker = `
    const { train, HyperfeaturesError } = require('hyperfeatures');
    const { fitKMeans } = require('hyperfeatures/kernels');
    import('./test/support/models.js').then(async ({ SMALL, photo, scenes }) => {
      const model = await train(scenes(4), SMALL);
      const isOneClass = HyperfeaturesError === (await import('hyperfeatures')).HyperfeaturesError;
      const { length } = await model.encode(photo(1));
      console.log(isOneClass, typeof fitKMeans, length, model.backend.name, model.hash);
    });`;
  const host = `${inWorker}
    const { Worker } = require('node:worker_threads');
    for (const _ of [1, 2]) new Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] });`;
  const { status, stdout, stderr } = await runNode(['--eval', host], { env: { NO_COLOR: '1' } });
  t.strictSame([status, stderr], [0, '']);
  t.match(stdout, /^(true function 24 native \w+\n)\1\1$/);
});

t.test("decoding leaves one of libuv's threads to the host", async (t) => {
  const source = `
    const { smallModel } = await import('./test/support/models.js');
    const { png } = await import('./test/support/writers.js');
    const { default: sharp } = await import('sharp');
    const model = await smallModel({ threads: 4 });
    const large = png({ data: new Uint8Array(4e6), width: 2000, height: 2000, channels: 1 });
    let most = 0;
    const look = () => {
      const { queue, process } = sharp.counters();
      most = Math.max(most, queue, process);
    };
    setInterval(look, 1).unref();
    for await (const _ of model.encodeAll(Array(24).fill(large)));
    console.log(most);`;
  const { stdout } = await runScript(source, { env: { UV_THREADPOOL_SIZE: '2', NO_COLOR: '1' } });
  t.equal(stdout, '1\n');
});

const skip = !existsSync('/usr/bin/taskset') && 'needs taskset';

t.test('the default threads follow the affinity mask', { skip }, async (t) => {
  const source = `process.stdout.write('' + (await import('./dist/runtime/pool.js')).defaultThreads())`;
  const [, first] = /Cpus_allowed_list:\s+(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'));
  t.equal((await runScript(source, { wrapper: ['taskset', '-c', first] })).stdout, '1');
});
