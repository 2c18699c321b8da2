// PHOG, on pictures whose histograms are known.

import { densePhog } from 'hyperfeatures/kernels';
import t from 'tap';
import { near } from '../support/checks.js';
import { draw } from '../support/images.js';
import { norm, rowsOf, times } from '../support/numbers.js';

/** The descriptor of the middle patch of nine, which no border touches. */
async function middleOf(shade, options) {
  const { descriptors } = await densePhog(draw(50, 50, shade), {
    layers: 1,
    epsilon: 0,
    ...options,
  });
  return rowsOf(descriptors)[4];
}

const unit = (values) => values.map((value) => value / norm(values));

/** The pixels in each cell of a patch of 30: the whole, the 2 x 2 and the 4 x 4. */
const AREAS = [[30], [15, 15], [7, 8, 8, 7]].flatMap((sides) =>
  sides.flatMap((height) => sides.map((width) => height * width)),
);

for (const backend of ['native', 'typescript']) {
  t.test(`a ramp fills each cell by its area, on ${backend}`, async (t) => {
    for (const eighths of [0, 1, 2.25, 5, 7.5]) {
      const angle = (eighths * Math.PI) / 4;
      const ramp = (x, y) => 0.5 + 0.005 * (x * Math.cos(angle) + y * Math.sin(angle));
      const turn = (bin) => Math.min(Math.abs(bin - eighths), 8 - Math.abs(bin - eighths));
      const votes = AREAS.flatMap((area) => times(8, (bin) => area * Math.max(0, 1 - turn(bin))));
      near(t, await middleOf(ramp, { backend }), unit(votes), 1e-3, `at ${eighths} eighths`);
    }
  });

  t.test(`a dot shows only in the cells that hold it, on ${backend}`, async (t) => {
    const found = await middleOf((x, y) => Number(x === 10 + 26 && y === 10 + 11), { backend });
    const filled = times(21, Number).filter(
      (cell) => norm(found.slice(8 * cell, 8 * cell + 8)) > 0,
    );
    t.strictSame(filled, [0, 1 + 1, 5 + 4 + 3]);
  });

  t.test(`faint patches fade to zero, on ${backend}`, async (t) => {
    const lengthAt = async (slope) =>
      norm(await middleOf((x) => slope * x, { backend, epsilon: 0.004 }));
    near(t, [await lengthAt(0), await lengthAt(0.003)], [0, 3 / 5], 1e-4);
  });
}
