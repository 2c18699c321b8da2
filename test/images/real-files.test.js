// Files from other people's encoders. HYPERFEATURES_DATA names a folder whose formats/ holds
// PngSuite's valid files and the eight EXIF orientations of one photograph.

import { readdirSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { collect, near } from '../support/checks.js';
import { smallModel } from '../support/models.js';
import { cosine } from '../support/numbers.js';

const data = process.env.HYPERFEATURES_DATA;

t.test('formats/', { skip: !data && 'needs HYPERFEATURES_DATA' }, async (t) => {
  const folder = path.join(data, 'formats');
  const model = await smallModel();
  const results = await collect(model.encodeAll(folder));
  const files = readdirSync(folder, { recursive: true }).filter((name) =>
    /\.(png|jpg)$/.test(name),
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
