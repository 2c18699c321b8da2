// The model file: it round-trips, Python reads it, and damage is never taken for a model.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { HyperfeaturesError, loadModel } from 'hyperfeatures';
import t from 'tap';
import { holds, near, refuses } from '../support/checks.js';
import { scene } from '../support/images.js';
import { folderOf, photo, smallModel } from '../support/models.js';
import { sum } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

const model = await smallModel({ words: [6, 4], pca: [10, 0] });
const bytes = model.toBuffer();
const picture = scene(1, 48, 48);
const tensorsAt = 8 + Number(bytes.readBigUInt64LE());

/** The file after `change(metadata)`, with the checksum that it should then have. */
function rewritten(change) {
  const header = JSON.parse(bytes.toString('utf8', 8, tensorsAt));
  change(header.__metadata__);
  header.__metadata__.sha256 = '0'.repeat(64);
  const json = Buffer.from(JSON.stringify(header));
  const file = Buffer.concat([Buffer.alloc(8), json, bytes.subarray(tensorsAt)]);
  file.writeBigUInt64LE(BigInt(json.length));
  file.write(createHash('sha256').update(file).digest('hex'), file.indexOf('0'.repeat(64)));
  return file;
}

const isRefusal = (error) => error instanceof HyperfeaturesError && /^MODEL_/.test(error.code);

t.test('saving and loading', async (t) => {
  const at = folderOf(t, { 'photo.png': photo(1) });
  await model.save(at('new/model.safetensors'));
  t.strictSame(readdirSync(at('new')), ['model.safetensors'], 'no draft is left');
  t.ok(readFileSync(at('new/model.safetensors')).equals(bytes));
  const loaded = await loadModel(at('new/model.safetensors'));
  t.strictSame(loaded.inspect(), model.inspect());
  t.ok(loaded.toBuffer().equals(bytes), 'it saves again as the same bytes');

  await refuses(t, model.save(at('photo.png/model.safetensors')), 'OUTPUT_FAILED');
  await refuses(t, loadModel(at('absent')), 'MODEL_UNREADABLE', /absent/);
  await refuses(t, loadModel(at('new')), 'MODEL_UNREADABLE');
  await refuses(t, loadModel(at('photo.png')), 'MODEL_CORRUPT', /not a safetensors file/);
  await refuses(t, loadModel(bytes, { maxModelBytes: bytes.length - 1 }), 'MODEL_TOO_LARGE');
});

t.test("Python's safetensors reads it", needsPython, async (t) => {
  const file = folderOf(t, { 'model.safetensors': bytes })('model.safetensors');
  const { metadata, tensors } = oracle('files', 'read_safetensors', { file });
  t.match(metadata, { format: 'hyperfeatures model', sha256: model.hash });
  const ending = (end) => tensors[Object.keys(tensors).find((name) => name.endsWith(end))];
  const means = ending('levels.0.coder.mixture.means');
  t.strictSame([means.length, means[0].length], [6, 10], 'a row for each word');
  near(t, sum(ending('levels.1.coder.mixture.weights')), 1, 1e-6, 'weights that sum to 1');
});

t.test('a later version, and another format', async (t) => {
  t.equal((await loadModel(rewritten(() => {}))).dimensions, model.dimensions, 'the control');
  const later = rewritten((metadata) => {
    metadata.version = `${Number(metadata.version) + 1}`;
  });
  await refuses(t, loadModel(later), 'MODEL_TOO_NEW', /upgrade/);
  const foreign = rewritten((metadata) => Object.assign(metadata, { format: 'pt' }));
  await refuses(t, loadModel(foreign), 'MODEL_CORRUPT', /something else/);
});

t.test('damage', async (t) => {
  const place = fc.oneof(fc.nat(7), fc.nat(tensorsAt), fc.nat(bytes.length - 1));
  const flip = ([at, bit]) => {
    const damaged = Buffer.from(bytes);
    damaged[at] ^= 1 << bit;
    return assert.rejects(loadModel(damaged), isRefusal);
  };
  await holds(t, 'any flipped bit is refused', fc.tuple(place, fc.nat(7)), flip, 400);
  const cut = (length) => assert.rejects(loadModel(bytes.subarray(0, length)), isRefusal);
  await holds(t, 'so is any truncation', place, cut, 200);
  const extend = (extra) => assert.rejects(loadModel(Buffer.concat([bytes, extra])), isRefusal);
  await holds(t, 'and anything appended', fc.uint8Array({ minLength: 1 }), extend, 20);
});

t.test('wrong content under a right checksum', async (t) => {
  const odd = [0, -1, 1, 0.5, 3, 64, 1e-300, 1e300, 2 ** 31, null, 'vq', [], {}, true, undefined];
  let count = 0;
  const countValues = (_, value) => {
    count++;
    return value;
  };
  rewritten(({ content }) => JSON.parse(content, countValues));

  async function replace([place, replacement]) {
    let seen = 0;
    const file = rewritten((metadata) => {
      const tree = JSON.parse(metadata.content, (_, value) =>
        seen++ === place ? replacement : value,
      );
      metadata.content = JSON.stringify(tree);
    });
    const loaded = await loadModel(file).catch((error) => assert.ok(isRefusal(error), error));
    const vector = await loaded?.encode(picture).catch((error) => {
      assert.equal(error.code, 'IMAGE_TOO_SMALL', error);
    });
    assert.ok(vector?.every(Number.isFinite) ?? true, 'the features are not finite');
    await loaded?.close();
  }
  const edits = fc.tuple(fc.noBias(fc.nat(count - 1)), fc.constantFrom(...odd));
  await holds(t, 'is refused, or gives finite features', edits, replace, 600);
});
