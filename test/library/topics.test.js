// Models whose levels recode their words as topics.

import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { largestGap, near } from '../support/checks.js';
import { scene } from '../support/images.js';
import { folderOf, scenes, smallModel } from '../support/models.js';
import { cosine } from '../support/numbers.js';

/** More topics than words, none, and fewer. */
const SETTINGS = { words: [12, 7, 5], topics: [20, 0, 3], sampleRows: 4000 };
const LENGTH = 20 + 7 + 3;
const BLANK = { data: new Uint8Array(96 * 72), width: 96, height: 72, channels: 1 };

async function checkModel(t, model) {
  const vector = await model.encode(scene(9));
  t.equal(vector.length, LENGTH);
  const levels = [vector.subarray(0, 20), vector.subarray(27)];
  near(
    t,
    levels.map((level) => Math.hypot(...level)),
    [1, 1],
    1e-3,
    'the roots of shares',
  );
  t.ok(largestGap(await model.encode(scene(10)), vector) > 0.01, 'images differ');
  t.ok((await model.encode(BLANK)).every(Number.isFinite), 'a blank image is finite');

  const file = folderOf(t)('model.safetensors');
  await model.save(file);
  const encodeOn = async (backend) => (await loadModel(file, { backend })).encode(scene(9));
  const [native, fallback] = [await encodeOn('native'), await encodeOn('typescript')];
  t.equal(
    Math.min(largestGap(native, vector), largestGap(fallback, vector)),
    0,
    'it is saved whole',
  );
  t.ok(cosine(native, fallback) > 0.9999, 'the backends agree');
}

for (const document of ['neighbourhood', 'image']) {
  for (const coder of ['vq', 'gmm']) {
    t.test(`${coder}, with each ${document} as a document`, async (t) => {
      for (const backend of ['native', 'typescript']) {
        await checkModel(t, await smallModel({ ...SETTINGS, document, coder, backend }));
      }
    });
  }

  t.test(`online, with each ${document} as a document`, async (t) => {
    const learn = (count, threads) =>
      smallModel({ ...SETTINGS, document, online: true, threads }, scenes(count));
    const model = await learn(90, 1);
    await checkModel(t, model);
    const vector = await model.encode(scene(9));
    near(t, await (await learn(90, 3)).encode(scene(9)), vector, 0, 'the same on more threads');
  });
}
