// The task anomaly through the command, on MVTec's layout.

import { readFileSync } from 'node:fs';
import { decode } from 'fast-png';
import { loadModel } from 'hyperfeatures';
import sharp from 'sharp';
import t from 'tap';
import { near } from '../support/checks.js';
import { draw } from '../support/images.js';
import { folderOf } from '../support/models.js';
import { rowsOf, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { isInSpot, SIDE, SPOT, spotted, weave } from '../support/parts.js';
import { runCommand } from '../support/processes.js';
import { png } from '../support/writers.js';

// Half of the defects are too faint to see, so that no figure is perfect.
const TESTS = ['good', 'spot', '<faint>'].flatMap((label, kind) =>
  times(5, (index) => ({
    name: `${label}/00${index}`,
    image: spotted(weave(100 + 5 * kind + index), SPOT, [1, 0.4, 0.99][kind]),
    mask: draw(SIDE, SIDE, (x, y) => (kind > 0 && isInSpot(x, y) ? 255 : 0), Uint8Array),
    isDefective: kind > 0,
  })),
);
const at = folderOf(
  t,
  Object.fromEntries([
    ...times(20, (seed) => [`train/good/${seed}.png`, png(weave(seed))]),
    ...TESTS.map(({ name, image }) => [`test/${name}.png`, png(image)]),
    ...TESTS.filter((one) => one.isDefective).map(({ name, mask }) => [
      `ground_truth/${name}_mask.png`,
      png(mask),
    ]),
  ]),
);
const run = (line) => runCommand(line, { cwd: at() });

const trained = await run('train train -o model --task anomaly --false-reject-rate 0.02');
const evaluated = await run(
  'evaluate test -m model --annotations ground_truth/ --json --report report.html',
);
const figures = JSON.parse(evaluated.stdout);

t.test('train and inspect', async (t) => {
  t.match(trained, {
    status: 0,
    stderr: /too few images to promise a false-reject rate of 2.00%.*held-out images/s,
  });
  t.match(
    (await run('inspect model --report model.html')).stdout,
    /alignment +none.*level +stream.*--false-reject-rate +0.02/s,
  );
  t.match(await run('encode test -m model -o x.npy'), { status: 1, stderr: /no feature vector/ });
});

t.test('evaluate counts the verdicts that predict gives', async (t) => {
  await run('predict test -m model -o verdicts.csv');
  const [heading, ...rows] = readFileSync(at('verdicts.csv'), 'utf8')
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(','));
  t.strictSame(heading, ['path', 'label', 'score']);
  t.ok(rows.every(([, label, score]) => label === (score > 1 ? 'anomaly' : 'good')));
  const rejected = (isGood) =>
    rows.filter(([path, label]) => path.includes('good') === isGood && label === 'anomaly').length;
  t.match(figures, {
    images: 15,
    falseRejectRate: rejected(true) / 5,
    escapeRate: 1 - rejected(false) / 10,
  });
  t.match(
    figures.byLabel.find(({ label }) => label === 'spot'),
    { images: 5, rejected: 5, imageAuroc: 1 },
  );
  t.match(
    (await run('evaluate test -m model --threshold 0')).stdout,
    /pixel AUROC +-\nfalse-reject rate +100.00%\nescape rate +0.00%/,
  );
  t.match(await run('evaluate test/spot -m model'), { status: 1, stderr: /has no label/ });
});

t.test("both AUROCs are scikit-learn's", needsPython, async (t) => {
  const model = await loadModel(at('model'));
  const predictions = await Promise.all(TESTS.map(({ image }) => model.predict(image)));
  const truth = TESTS.map(({ isDefective }) => isDefective);
  near(
    t,
    figures.imageAuroc,
    oracle('metrics', 'auroc', { truth, scores: predictions.map(({ score }) => score) }),
    1e-9,
  );
  const maps = predictions.map(({ maps: { anomaly } }) => ({
    ...anomaly,
    data: undefined,
    values: rowsOf(anomaly),
  }));
  const masks = TESTS.map(({ mask }) => rowsOf({ data: mask.data, rows: SIDE, cols: SIDE }));
  near(t, figures.pixelAuroc, oracle('metrics', 'pixel_auroc', { maps, masks }), 1e-5);
  t.ok(figures.imageAuroc < 1 && figures.pixelAuroc < 0.95);
});

t.test('the report shows the distributions and the escapes, with labels as text', async (t) => {
  const page = readFileSync(at('report.html'), 'utf8');
  t.match(
    page,
    /Score distributions.*<svg.*Escapes.*data:image\/jpeg.*&#60;faint&#62;.*False rejects/s,
  );
  t.notMatch(page, '<faint>');
});

t.test('masks and overlays', async (t) => {
  const { stdout, status } = await run(
    'predict test/good/000.png test/spot/000.png -m model --masks masks --overlays overlays',
  );
  const [good, bad] = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  t.match(
    { status, bad },
    { status: 0, bad: { isAnomalous: true, mask: 'masks/test/spot/000.mask.png' } },
  );
  const [empty, mask] = [good, bad].map((line) => decode(readFileSync(at(line.mask))));
  t.match(mask, { width: SIDE, height: SIDE, palette: { length: 2, 0: [0, 0, 0] } });
  t.ok(empty.data.every((index) => index === 0));
  t.strictSame([mask.data[SPOT.y * SIDE + SPOT.x], mask.data.at(-SIDE)], [1, 0]);

  const tintAt = async ({ overlay }, { x, y }) => {
    const pixels = await sharp(at(overlay)).raw().toBuffer();
    return pixels[3 * (y * SIDE + x)] - pixels[3 * (y * SIDE + x) + 2];
  };
  t.ok((await tintAt(bad, SPOT)) > 50 && (await tintAt(good, SPOT)) <= 0, 'only the flaw is warm');
});
