// However the rows are held, in memory, in a file or as their products, the SVMs are the same.

import { readdirSync } from 'node:fs';
import t from 'tap';
import { blocksOf, mean } from '../../dist/base/matrix.js';
import { Run } from '../../dist/images/run.js';
import { softmax } from '../../dist/learn/calibration.js';
import { learnClassifier } from '../../dist/learn/svm/classifier.js';
import { RowStore } from '../../dist/learn/svm/store.js';
import { resolveSettings } from '../../dist/model/presets.js';
import { Job } from '../../dist/runtime/job.js';
import { near } from '../support/checks.js';
import { correlation, dot, matrixOf, Random, rowsOf, times } from '../support/numbers.js';

const temporary = t.testdir();
Object.assign(process.env, { TMPDIR: temporary, TEMP: temporary });

/** Three overlapping classes. Each half of a row, which is a level, has something to say. */
function rowsFor(count, cols, seed) {
  const random = new Random(seed);
  const signal = (row, col) => (col % (cols / 2) === row % 3 ? 0.2 : 0);
  return times(count, (row) =>
    times(cols, (col) => 0.3 + signal(row, col) + random.normal() / Math.sqrt(cols)),
  );
}

/** Gives the scores of new rows: calibrated, and of each depth's plain SVMs. */
async function solved(rows, { memory = 64, padding = 0, labelOf = (row) => row % 3, ...settings }) {
  const half = rows[0].length / 2;
  const padded = (row) => [...row, ...Array(padding).fill(0)];
  const job = Job.start({});
  const store = new RowStore(job, 2 * half + padding, memory);
  for (const block of blocksOf(matrixOf(rows.map(padded)), 77)) await store.append(block);
  await store.finish();
  const resolved = resolveSettings('default', 'classify', settings);
  const { classifier, heldOut } = await learnClassifier(new Run(job), resolved, {
    store,
    layout: [
      { depth: 0, start: 0, end: half },
      { depth: 1, start: half, end: store.cols },
    ],
    classes: ['a', 'b', 'c'],
    hasBackground: false,
    labels: Int32Array.from(rows.keys(), labelOf),
    folds: Int32Array.from(rows.keys(), (row) => row % 4),
  });
  await store.close();

  const test = rowsFor(30, 2 * half, 99);
  const scoresOf = ({ weights, bias }) =>
    times(3, (target) => {
      const own = rowsOf(weights).map((row) => row[target]);
      return test.map((row) => dot(row, own) + bias[target]);
    }).flat();
  const { choices, scorer, byDepth } = classifier;
  return {
    blocks: store.blocks,
    choices,
    heldOut,
    scores: scoresOf(scorer),
    byDepth: byDepth.map(scoresOf),
  };
}

t.test('rows that spill to a file', async (t) => {
  const rows = rowsFor(2500, 256, 1);
  const settings = { cost: 1, levelWeights: [1] };
  const [held, spilled] = [
    await solved(rows, settings),
    await solved(rows, { ...settings, memory: 1 }),
  ];
  t.strictSame([held.blocks, spilled.blocks], [1, 3]);
  t.strictSame(readdirSync(temporary), [], 'the file is gone');
  near(t, spilled.byDepth, held.byDepth, 0.1);
  // Calibration sees only a sample of the rows.
  t.ok(correlation(spilled.scores, held.scores) > 0.98);
});

for (const balance of [true, false]) {
  t.test(`a class that only the last block holds, with balance ${balance}`, async (t) => {
    const all = rowsFor(3600, 256, 1);
    const [common, rare] = [false, true].map((isRare) =>
      all.filter((_, row) => (row % 3 === 2) === isRare),
    );
    const rows = [...common, ...rare.slice(0, 40)];
    const settings = {
      cost: 1,
      levelWeights: [1],
      balance,
      labelOf: (row) => (row < common.length ? row % 2 : 2),
    };
    const [held, spilled] = [
      await solved(rows, settings),
      await solved(rows, { ...settings, memory: 1 }),
    ];
    t.equal(spilled.blocks, 3);
    // Every third test row is of the rare class.
    const probabilityOfRare = ({ scores }) =>
      mean(
        times(
          10,
          (at) =>
            softmax(
              times(3, (target) => scores[30 * target + 3 * at + 2]),
              false,
            )[2],
        ),
      );
    near(t, probabilityOfRare(spilled), probabilityOfRare(held), 0.1, 'its probability');
    near(t, spilled.heldOut.accuracy, held.heldOut.accuracy, 0.02, 'the held-out accuracy');
  });
}

for (const loss of ['squared-hinge', 'hinge']) {
  t.test(`wide rows, through their Gram matrix, with the ${loss} loss`, async (t) => {
    // Columns of zeros change nothing but the method, which switches at 1,024.
    const rows = rowsFor(300, 600, 2);
    const settings = { cost: 1, levelWeights: [0.5], loss };
    const [plain, wide] = [
      await solved(rows, settings),
      await solved(rows, { ...settings, padding: 500 }),
    ];
    t.strictSame(wide.choices, plain.choices);
    near(t, wide.byDepth, plain.byDepth, 0.02);
    t.ok(correlation(wide.scores, plain.scores) > 0.999);
  });
}
