// examples/service.js, over HTTP on loopback.

import { once } from 'node:events';
import { request } from 'node:http';
import { train } from 'hyperfeatures';
import t from 'tap';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { near } from '../support/checks.js';
import { scene } from '../support/images.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { times } from '../support/numbers.js';
import { spotted, weave } from '../support/parts.js';
import { runNode } from '../support/processes.js';
import { png } from '../support/writers.js';

const examples = times(12, (seed) => ({ image: scene(seed), label: seed % 2 ? 'cat' : 'dog' }));
const model = await smallModel({ task: 'classify' }, examples);
const at = folderOf(t, { model: model.toBuffer(), 'secret.png': photo(1) });

async function serve(t, file) {
  let child;
  const ended = runNode(['examples/service.js', file], {
    env: { HOST: '127.0.0.1', PORT: '0', THREADS: '1', MAX_QUEUE: '2' },
    onStart(started) {
      child = started;
    },
  });
  t.teardown(() => child.kill('SIGKILL'));
  const address = `${await once(child.stdout, 'data')}`.trim();

  async function post(route, body, headers) {
    const response = await fetch(`${address}/${route}`, { method: 'POST', body, headers });
    return { status: response.status, ...(await response.json()) };
  }
  return { child, ended, address, post };
}

const { child, ended, address, post } = await serve(t, at('model'));

t.test('features and labels', async (t) => {
  near(t, (await post('encode', photo(1))).features, await model.encode(photo(1)), 0);
  const { label, isFamiliar, probabilities } = await model.predict(photo(2));
  const wanted = { status: 200, model: model.hash, label, isFamiliar, probabilities };
  t.strictSame(await post('predict', photo(2), { 'content-type': 'image/png' }), wanted);
});

t.test('detections', async (t) => {
  const scenes = stripedScenes(8).map(({ picture, boxes }) => ({ image: png(picture), boxes }));
  const regions = await smallModel(REGIONS, scenes);
  await regions.save(at('regions'));
  const { detections } = await regions.predict(scenes[2].image);
  t.equal(detections.length, 2);
  const reply = await (await serve(t, at('regions'))).post('predict', scenes[2].image);
  t.strictSame(reply, { status: 200, model: regions.hash, detections });
});

t.test('verdicts', async (t) => {
  const parts = await train(times(6, weave), { task: 'anomaly' });
  await parts.save(at('anomaly'));
  const image = png(spotted(weave(9)));
  const { score, detections } = await parts.predict(image);
  const reply = await (await serve(t, at('anomaly'))).post('predict', image);
  t.strictSame(reply, { status: 200, model: parts.hash, score, isAnomalous: true, detections });
});

t.test('a bad upload gets 4xx', async (t) => {
  for (const [body, status, code] of [
    [undefined, 400, 'IMAGE_CORRUPT'],
    [photo(1).subarray(0, 900), 400, 'IMAGE_CORRUPT'],
    [Buffer.from('P5 30000 30000 255 '), 413, 'IMAGE_TOO_LARGE'],
    [at('secret.png'), 415, 'IMAGE_UNSUPPORTED'],
    [png(scene(1, 8, 8)), 422, 'IMAGE_TOO_SMALL'],
  ]) {
    t.match(await post('encode', body), { status, code });
  }
});

t.test('overload gets 503, and the rest their own answers', async (t) => {
  const slow = png({ data: new Uint8Array(9e6), width: 3000, height: 3000, channels: 1 });
  const uploads = times(24, (index) => (index % 2 ? photo(index) : slow));
  const replies = await Promise.all(uploads.map((body) => post('encode', body)));
  t.strictSame([...new Set(replies.map(({ status }) => status))].sort(), [200, 503]);
  const answered = times(24, (index) => index).filter((index) => replies[index].status === 200);
  const wanted = await Promise.all(answered.map((index) => model.encode(uploads[index])));
  near(
    t,
    answered.map((index) => replies[index].features),
    wanted,
    0,
  );
});

t.test(
  'shutdown answers the request under way',
  { skip: process.platform === 'win32' },
  async (t) => {
    const headers = { expect: '100-continue', 'content-type': 'image/png' };
    const upload = request(`${address}/encode`, { method: 'POST', headers });
    await once(upload, 'continue');
    child.kill('SIGTERM');
    upload.end(photo(3));
    const [response] = await once(upload, 'response');
    t.equal(response.resume().statusCode, 200);
    t.match(await ended, { status: 0, stderr: /^$/ });
  },
);
