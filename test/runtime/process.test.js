// The pool as a guest in someone's process.

import t from 'tap';
import { runScript } from '../support/processes.js';

const TRAIN = `
  const { scenes, smallModel } = await import('./test/support/models.js');
  const model = await smallModel({ threads: 2 });`;

/** Leaves work under way on the pool. */
const GET_BUSY = `${TRAIN}
  const stream = model.encodeAll(Array(1e5).fill(scenes(1)[0]));
  for (let taken = 0; taken < 20; taken++) await stream.next();`;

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

t.test("terminating the host's own worker in the middle of work", async (t) => {
  const inWorker = `(async () => {
    ${GET_BUSY}
    require('node:worker_threads').parentPort.postMessage('busy');
    for await (const _ of stream);
  })()`;
  const host = `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] });
    await once(worker, 'message');
    await worker.terminate();
    console.log('done');`;
  t.strictSame(await runScript(host), done);
});
