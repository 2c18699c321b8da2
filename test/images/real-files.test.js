// Files from other people's encoders. HYPERFEATURES_DATA names a folder whose formats/ holds
// PngSuite's valid files and the eight EXIF orientations of one photograph. Below it, misread/ has
// one picture in awkward forms, and scientific/ has TIFFs from microscopes and satellites.

import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { loadModel, train } from 'hyperfeatures';
import t from 'tap';
import { collect, near } from '../support/checks.js';
import { smallModel } from '../support/models.js';
import { cosine } from '../support/numbers.js';

const data = process.env.HYPERFEATURES_DATA;
const needsData = { skip: !data && 'needs HYPERFEATURES_DATA' };
const BACKENDS = ['native', 'typescript'];

t.test('formats/', needsData, async (t) => {
  const folder = path.join(data, 'formats');
  const model = await smallModel();
  const isOwn = (name) => !/misread|scientific/.test(name);
  const results = (await collect(model.encodeAll(folder))).filter(({ input }) => isOwn(input));
  const files = readdirSync(folder, { recursive: true }).filter(
    (name) => isOwn(name) && /\.(png|jpg)$/.test(name),
  );
  t.equal(results.length, files.length, `all ${files.length} files are listed`);

  const problems = results
    .filter(({ vector, error }) =>
      error ? error.code !== 'IMAGE_TOO_SMALL' : !vector.every(Number.isFinite),
    )
    .map(({ input, error }) => `${input}: ${error?.message ?? 'not finite'}`);
  t.strictSame(problems, [], 'each encodes, or is too small');

  const vectorsOf = (pattern) =>
    results.filter(({ input }) => pattern.test(path.basename(input))).map(({ vector }) => vector);
  const interlaced = vectorsOf(/^basi/);
  t.equal(interlaced.length, 15, 'PngSuite has 15 basic formats');
  near(t, interlaced, vectorsOf(/^basn/), 0, 'and interlacing changes none');
  const turned = vectorsOf(/^Landscape/);
  const cosines = turned.map((vector) => cosine(vector, turned[0]));
  near(t, cosines, Array(8).fill(1), 0.005, 'the eight orientations agree');
});

t.test('formats/misread/', needsData, async (t) => {
  const at = (name) => path.join(data, 'formats/misread', name);
  const [, ...rows] = readFileSync(at('expected.csv'), 'utf8').trim().split('\n');
  const bytes = (
    await train([at('colour.png'), at('large.png')], { words: [64, 32], colour: 32 })
  ).toBuffer();
  for (const backend of BACKENDS) {
    const model = await loadModel(bytes, { backend });
    for (const [file, wanted] of rows.map((row) => row.split(','))) {
      const name = `${file} gives ${wanted} on ${backend}`;
      const count = ['two', 'three', 'four', 'five'].indexOf(wanted.split(' ')[0]) + 2;
      if (count >= 2) {
        const own = await smallModel({ words: 4, backend }, [at(file)]);
        t.equal(own.inspect().channels, count, name);
        continue;
      }
      const found = await model.encode(at(file)).catch(({ code }) => code);
      if (typeof found === 'string') t.ok(wanted.split(' ').includes(found), name);
      else near(t, cosine(found, await model.encode(at(wanted.split(' ')[0]))), 1, 0.01, name);
    }
  }
});

t.test('formats/scientific/', needsData, async (t) => {
  const folder = path.join(data, 'formats/scientific');
  for (const name of readdirSync(folder)) {
    const file = path.join(folder, name);
    const model = await train(file, { words: [16, 8], colour: 8 });
    const [native, fallback] = await Promise.all(
      BACKENDS.map(async (backend) =>
        collect((await loadModel(model.toBuffer(), { backend })).encodeAll(file)),
      ),
    );
    const cosines = native.map(({ vector }, page) => cosine(vector, fallback[page].vector));
    near(t, cosines, Array(name.includes('timelapse') ? 5 : 1).fill(1), 1e-3, name);
  }
});
