// Calls on a model: one image, streams, and the model's life.

import { pathToFileURL } from 'node:url';
import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { collect, near, refuses } from '../support/checks.js';
import { repaint, scene } from '../support/images.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { png } from '../support/writers.js';

const model = await smallModel({ threads: 3 });
const reopen = (options) => loadModel(model.toBuffer(), options);
const picture = scene(1);
const wanted = await model.encode(picture);

const never = new Promise(() => {});

t.test('an image may be a path, a URL, bytes or pixels', async (t) => {
  const file = folderOf(t, { 'a b.png': png(picture) })('a b.png');
  const inputs = {
    path: file,
    URL: pathToFileURL(file),
    Buffer: png(picture),
    'a view with an offset': Uint8Array.from([9, 9, 9, ...png(picture)]).subarray(3),
    ImageData: repaint(picture, (pixel) => [...pixel, 255], Uint8ClampedArray),
  };
  for (const [name, input] of Object.entries(inputs)) {
    near(t, await model.encode(input), wanted, 1e-6, name);
  }
  for (const input of [undefined, 42, {}, { ...picture, height: 71 }]) {
    await refuses(t, model.encode(input), 'INVALID_DATA');
  }
  await refuses(t, model.encode(`${file}.gone`), 'IMAGE_UNREADABLE', /a b\.png\.gone/);
});

t.test("the caller's buffer stays the caller's", async (t) => {
  const bytes = png(picture);
  const encoding = model.encode(bytes);
  bytes.fill(0);
  near(t, await encoding, wanted, 0, 'it may change at once');
  t.equal(bytes.length, png(picture).length, 'and is not transferred');

  const reused = scene(0);
  function* frames() {
    for (let seed = 0; seed < 12; seed++) {
      reused.data.set(scene(seed).data);
      yield reused;
    }
  }
  const found = (await collect(model.encodeAll(frames()))).map(({ vector }) => vector);
  const each = await Promise.all(times(12, (seed) => model.encode(scene(seed))));
  near(t, found, each, 0, 'a stream may reuse one buffer');
});

t.test('encodeAll keeps the order, with bad images in their places', async (t) => {
  // Large images among small ones finish late.
  const inputs = times(30, (at) => (at % 10 === 0 ? png(scene(at, 400, 300)) : photo(at)));
  inputs[3] = Buffer.from('not an image');
  inputs[17] = scene(1, 8, 8);
  const results = await collect(model.encodeAll(inputs));
  t.equal(results.length, inputs.length);
  t.ok(results.every(({ index, input }, at) => index === at && input === inputs[at]));
  t.strictSame(
    results.flatMap(({ index, error, vector }) => (error ? [[index, error.code, vector]] : [])),
    [
      [3, 'IMAGE_UNSUPPORTED', undefined],
      [17, 'IMAGE_TOO_SMALL', undefined],
    ],
  );
  const good = results.filter(({ error }) => !error);
  const alone = await Promise.all(good.map(({ input }) => model.encode(input)));
  const streamed = good.map(({ vector }) => vector);
  near(t, streamed, alone, 0, 'each vector is that of its own image');
});

t.test('encodeAll reads only a little ahead, and lets its source go', async (t) => {
  let taken = 0;
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  function* source() {
    try {
      for (; taken < 5000; taken++) yield picture;
    } finally {
      release();
    }
  }
  const stream = (await reopen({ threads: 1 })).encodeAll(source());
  await stream.next();
  // While the stream's consumer waits, the pool has time for 500 other images.
  await collect(model.encodeAll(Array(500).fill(picture)));
  t.ok(taken < 200, `it took ${taken}`);
  await stream.return();
  await t.resolves(released, 'leaving the loop closes the source');
});

t.test('a source that stalls or fails', async (t) => {
  async function* after(ending) {
    yield picture;
    await ending();
  }
  const controller = new AbortController();
  const stalled = model.encodeAll(
    after(() => never),
    { signal: controller.signal },
  );
  near(t, (await stalled.next()).value.vector, wanted, 0, 'a result does not wait for more input');
  const waiting = stalled.next();
  controller.abort();
  await refuses(t, waiting, 'ABORTED');

  const failure = new Error('the source broke');
  await t.rejects(collect(model.encodeAll(after(() => Promise.reject(failure)))), failure);
  await refuses(t, collect(model.encodeAll(photo(1))), 'INVALID_DATA', /iterable/);
});

t.test('abort stops one call, and leaves the others', async (t) => {
  await refuses(t, model.encode(picture, { signal: AbortSignal.abort() }), 'ABORTED');
  const controller = new AbortController();
  const calls = times(10, (at) =>
    model.encode(picture, at % 2 ? { signal: controller.signal } : {}),
  );
  controller.abort();
  const outcomes = (await Promise.allSettled(calls)).map(({ reason }) => reason?.code ?? 'done');
  t.strictSame(outcomes, times(5, () => ['done', 'ABORTED']).flat());
});

t.test('calls beyond maxQueue are refused, until there is room', async (t) => {
  const narrow = await reopen({ threads: 1, maxQueue: 2 });
  const accepted = times(3, () => narrow.encode(picture));
  await refuses(t, narrow.encode(picture), 'OVERLOADED', /maxQueue/);
  near(t, await Promise.all(accepted), [wanted, wanted, wanted], 0, 'the others finish');
  near(t, await narrow.encode(picture), wanted, 0, 'and the next is taken');
});

t.test('close waits for calls under way, and refuses later ones', async (t) => {
  const closing = await reopen({ threads: 1 });
  const finished = [];
  for (let call = 0; call < 3; call++) {
    closing.encode(picture).then((vector) => finished.push(vector));
  }
  await closing.close();
  await new Promise(setImmediate);
  near(t, finished, [wanted, wanted, wanted], 0, 'they finished');
  await refuses(t, closing.encode(picture), 'MODEL_CLOSED');
  await refuses(t, collect(closing.encodeAll([picture])), 'MODEL_CLOSED');
  await t.resolves(closing.close(), 'closing twice is harmless');
  near(t, await model.encode(picture), wanted, 0, 'another model still works');
});

t.test('more models than the threads cache keep their own features', async (t) => {
  const other = await smallModel({ seed: 2 });
  const sources = times(40, (index) => (index % 3 ? model : other));
  const models = await Promise.all(sources.map((source) => loadModel(source.toBuffer())));
  const encodeWith = (all) => Promise.all(all.map((one) => one.encode(picture)));
  const own = await encodeWith(sources);
  near(t, [await encodeWith(models), await encodeWith(models)], [own, own], 0);
});
