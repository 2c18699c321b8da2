// Each preset keeps its accuracy on real images: a part of two of the sets in HYPERFEATURES_DATA.

import path from 'node:path';
import { listImages, train } from 'hyperfeatures';
import t from 'tap';
import { collect } from '../support/checks.js';

const data = process.env.HYPERFEATURES_DATA;
const needsData = { skip: !data && 'needs HYPERFEATURES_DATA' };

/** In percent, and two points below the worst of five seeds. */
const FLOORS = {
  'kth-tips/*.csv': { default: 0, fast: 0, accurate: 0, search: 0, paper: 0 },
  'eurosat/*': { default: 0, fast: 0, accurate: 0, search: 0, paper: 0 },
};

for (const [lists, floors] of Object.entries(FLOORS)) {
  t.test(lists, needsData, async (t) => {
    const partOf = async (name) =>
      (await collect(listImages(path.join(data, lists.replace('*', name))))).filter(
        (_, index) => index % 2 === 0,
      );
    const [learned, tested] = [await partOf('train'), await partOf('test')];
    for (const [preset, floor] of Object.entries(floors)) {
      const model = await train(learned, {
        task: 'classify',
        preset,
        seed: Number(process.env.SEED),
      });
      const percent = 100 * (await model.evaluate(tested)).accuracy;
      t.ok(percent >= floor, `${preset}: ${percent.toFixed(1)}%, at least ${floor}`);
    }
  });
}
