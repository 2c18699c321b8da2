// Each preset keeps its accuracy on real images: a third of EuroSAT's, from HYPERFEATURES_DATA.

import path from 'node:path';
import { listImages, train } from 'hyperfeatures';
import t from 'tap';
import { collect } from '../support/checks.js';

const data = process.env.HYPERFEATURES_DATA;

/** In percent, and two to four points below what they score. */
const FLOORS = { default: 85, fast: 80, accurate: 88, search: 80, paper: 57.9 };

t.test('EuroSAT', { skip: !data && 'needs HYPERFEATURES_DATA' }, async (t) => {
  const thirdOf = async (name) =>
    (await collect(listImages(path.join(data, 'eurosat', name)))).filter((_, at) => at % 3 === 0);
  const [learned, tested] = [await thirdOf('train'), await thirdOf('test')];
  for (const [preset, floor] of Object.entries(FLOORS)) {
    const model = await train(learned, { task: 'classify', preset });
    const percent = 100 * (await model.evaluate(tested)).accuracy;
    t.ok(percent >= floor, `${preset}: ${percent.toFixed(1)}%, at least ${floor}`);
  }
});
