import { train } from 'hyperfeatures';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { draw, repaint, scene } from '../support/images.js';
import { folderOf, photo, SMALL, scenes, smallModel } from '../support/models.js';
import { norm, Random, squaredDistance, sum, times } from '../support/numbers.js';

const blank = draw(96, 72, () => 0.5);

const levelsOf = (model, vector) =>
  model.inspect().levels.map(({ columns }) => vector.slice(...columns));

t.test('each level gives a histogram of its words', async (t) => {
  const words = [9, 6, 4, 3];
  const rooted = await smallModel({ words, squareRoots: true });
  const levels = levelsOf(rooted, await rooted.encode(scene(9)));
  const lengths = levels.map(({ length }) => length);
  t.strictSame(lengths, words);
  t.equal(rooted.dimensions, sum(words));
  near(t, levels.map(norm), [1, 1, 1, 1], 1e-6, 'of unit length with square roots');

  const plain = await smallModel({ words, squareRoots: false });
  const sums = levelsOf(plain, await plain.encode(scene(9))).map(sum);
  near(t, sums, [1, 1, 1, 1], 1e-6, 'and of unit sum without');
});

for (const coder of ['vq', 'soft-vq', 'gmm']) {
  t.test(coder, async (t) => {
    const random = new Random(1);
    const stripes = (kind) => {
      const angle = (kind * Math.PI) / 3 + 0.1 * random.normal();
      const wave = (x, y) => Math.sin(0.5 * (x * Math.cos(angle) + y * Math.sin(angle)));
      return draw(96, 72, (x, y) => 0.5 + 0.3 * wave(x, y) + 0.03 * random.normal());
    };
    const textures = await smallModel(
      { coder },
      times(9, (index) => stripes(index % 3)),
    );
    const vectors = await Promise.all(times(6, (index) => textures.encode(stripes(index % 3))));
    const matches = vectors.slice(3).map((vector) => {
      const distances = vectors.slice(0, 3).map((known) => squaredDistance(vector, known));
      return distances.indexOf(Math.min(...distances));
    });
    t.strictSame(matches, [0, 1, 2], 'a new image lies nearest to its own texture');

    const hard = {
      blank,
      'half-blank': repaint(scene(1), (pixel, x) => (x < 48 ? pixel : [0, 0, 0])),
      'one-patch': scene(1, 16, 16),
    };
    for (const [name, image] of Object.entries(hard)) {
      const lengths = levelsOf(textures, await textures.encode(image)).map(norm);
      near(t, lengths, [1, 1, 1], 1e-6, `a ${name} image has features at every level`);
    }

    const starved = await smallModel({ coder }, [blank]);
    t.match(starved.warnings[0], /words are unused/, 'training on a blank image warns');
    t.ok((await starved.encode(scene(1))).every(Number.isFinite), 'and stays finite');
  });
}

t.test('bad images are skipped and named', async (t) => {
  const at = folderOf(t, { 'a.png': photo(1), 'b.png': photo(2).subarray(0, 900), 'c.png': '' });
  const { skipped } = await smallModel({}, at());
  t.strictSame(skipped.map(({ input, error }) => [input, error.code]).sort(), [
    [at('b.png'), 'IMAGE_CORRUPT'],
    [at('c.png'), 'IMAGE_CORRUPT'],
  ]);
  await refuses(t, smallModel({}, at('c.png')), 'NO_IMAGES', /c\.png: The file is empty/);
  await refuses(t, smallModel({}, []), 'NO_IMAGES');
  await refuses(t, smallModel({}, at('nowhere')), 'INPUT_NOT_FOUND', /nowhere/);
});

t.test('only the sample is decoded, and progress is reported', async (t) => {
  const reports = [];
  await smallModel({ sampleImages: 3, onProgress: (report) => reports.push(report) }, scenes(10));
  const decoding = reports.filter(({ stage }) => stage === 'decoding');
  t.strictSame(
    decoding.map(({ done, total }) => `${done}/${total}`),
    ['1/3', '2/3', '3/3'],
  );
  t.equal(reports.at(-1).done, reports.at(-1).total, 'the last stage ends');
});

t.test('abort', async (t) => {
  await refuses(t, smallModel({ signal: AbortSignal.abort() }), 'ABORTED');
  const controller = new AbortController();
  const onProgress = ({ stage }) => stage.includes('codebook') && controller.abort();
  await refuses(t, smallModel({ signal: controller.signal, onProgress }), 'ABORTED');
});

t.test('a bad option is named', async (t) => {
  for (const [options, message] of [
    [{ words: [10, 0] }, /each of words to be an integer from 1 to \d+, received 0/],
    [{ words: [] }, /words/],
    [{ coder: 'kmeans' }, /coder to be one of .*gmm.*'kmeans'/],
    [{ size: 'large' }, /size/],
    [{ size: '8x8' }, /at least a patch/],
    [{ temperature: [1, 2, 3, 4] }, /temperature.*3 levels/],
    [{ threads: 0 }, /threads/],
    [{ backend: 'gpu' }, /backend/],
    [{ preset: 'best' }, /preset/],
    [{ signal: true }, /AbortSignal/],
    [{ wrods: 10 }, /'wrods'/],
  ]) {
    await refuses(t, train([blank], { ...SMALL, ...options }), 'INVALID_OPTION', message);
  }
  await refuses(t, train(42, SMALL), 'INVALID_DATA', /42/);
});
