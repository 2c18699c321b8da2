// The reports, as Chromium shows them.

import t from 'tap';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { needsChromium, startBrowser } from '../support/browser.js';
import { draw } from '../support/images.js';
import { folderOf, scenes, smallModel } from '../support/models.js';
import { Random, times } from '../support/numbers.js';

const LABELS = ['<img src=x id=bad>', '"\'></svg><b id=bad>', '__proto__', '=1&amp;]]>é'];
const NAME = '"><script id=bad>alert(1)<\\script>.png';

const random = new Random(1);

/** Stripes at an angle of their class's own. */
function stripes(index, label = LABELS[index % 4]) {
  const angle = ((index % 4) * Math.PI) / 4;
  const wave = (x, y) => Math.sin(0.7 * (Math.cos(angle) * x + Math.sin(angle) * y));
  return { image: draw(64, 48, (x, y) => 0.4 + 0.3 * wave(x, y) + 0.1 * random.next()), label };
}

const textsOf = (page, selector) => page.locator(selector).allTextContents();

const cellsOf = (page, table) =>
  page
    .locator('table')
    .nth(table)
    .evaluate(({ rows }) =>
      [...rows].map(({ cells }) => [...cells].map((cell) => cell.textContent)),
    );

async function checkWhole(t, { page, problems }) {
  t.strictSame(problems, [], 'it fetches nothing, and nothing is blocked');
  t.equal(await page.locator('#bad, script').count(), 0, 'text stays text');
  t.notMatch(await page.content(), /NaN|undefined|\[object/);
  const widths = await page.locator('img').evaluateAll((all) => all.map((one) => one.naturalWidth));
  t.notOk(widths.includes(0), `all ${widths.length} pictures decode`);
  t.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), 'it fits');
}

t.test('in Chromium', needsChromium, async (t) => {
  const open = await startBrowser(t);
  const file = folderOf(t)('report.html');
  const training = times(24, (index) => stripes(index));
  const model = await smallModel({ task: 'classify', words: [8, 5] }, training);

  await t.test('the evaluation of a classifier', async (t) => {
    const examples = [
      ...times(12, (index) => stripes(index)),
      { ...stripes(0, LABELS[1]), name: NAME },
      { image: Buffer.from('no image'), label: LABELS[0], name: `broken ${NAME}` },
      stripes(0, '<i id=bad>'),
    ];
    await model.evaluate(examples, { report: file });
    const opened = await open(file);
    const { page } = opened;
    await checkWhole(t, opened);
    t.match((await cellsOf(page, 0))[1], ['accuracy', `${((100 * 12) / 13).toFixed(2)}%`]);
    t.strictSame(
      (await cellsOf(page, 1)).slice(1).map(([label]) => label),
      [...model.classes],
    );
    for (const chart of await page.locator('svg').all()) {
      const texts = await textsOf(chart, 'text');
      t.ok(
        LABELS.every((label) => texts.includes(label)),
        'a chart names every class',
      );
    }
    t.equal(await page.locator('.mark-line path').count(), 2 * 4 * 3, 'charts x classes x series');
    const counts = await textsOf(page.locator('svg').last(), '.role-mark text');
    t.strictSame(counts.sort(), ['1', '3', '3', '3', '3'], 'the confusion matrix');
    t.strictSame(await textsOf(page, 'figcaption'), [
      `${LABELS[1]}, taken for ${LABELS[0]}${NAME}`,
    ]);
    const omitted = (await cellsOf(page, 3)).slice(1).map(([images]) => images);
    t.strictSame(omitted, ['1 labelled <i id=bad>', `broken ${NAME}`]);
  });

  await t.test('a test set of one class, with no curves and no mistakes', async (t) => {
    await model.evaluate([stripes(2)], { report: file });
    const opened = await open(file);
    await checkWhole(t, opened);
    t.strictSame(await textsOf(opened.page, 'h2'), ['Confusion matrix', 'Worst mistakes']);
  });

  await t.test('the evaluation of regions', async (t) => {
    const striped = stripedScenes(8, [LABELS[0], 'a\nb\u0001']);
    const examples = striped.map(({ picture, boxes }) => ({ image: picture, boxes }));
    const regions = await smallModel(REGIONS, examples);
    await regions.evaluate([...examples.slice(1), { image: striped[0].picture }], { report: file });
    const opened = await open(file);
    await checkWhole(t, opened);
    t.match((await cellsOf(opened.page, 0))[1], ['all', '7', /%/, '100.00%', /^0\.1\d\d$/]);
    const [worst] = await textsOf(opened.page, 'figcaption');
    t.ok(worst.startsWith(`background, taken for ${LABELS[0]}`), 'the object that lost its box');
  });

  await t.test('a Fisher model with colour', async (t) => {
    const options = { words: [4, 3], colour: [2], pca: [8], outputs: ['fisher'], coordinates: 1 };
    await (await smallModel(options)).report(file, { images: scenes(4) });
    const opened = await open(file);
    await checkWhole(t, opened);
    t.equal(await opened.page.locator('figure').count(), 4 + 3 + 2);
  });

  await t.test('a model, without and with images', async (t) => {
    for (const images of [undefined, training]) {
      await model.report(file, { images });
      const opened = await open(file);
      await checkWhole(t, opened);
      t.equal(await opened.page.locator('figure svg').count(), 8, 'a glyph for each word');
      t.equal(await opened.page.locator('.patches img').count(), images ? 5 * 4 : 0, 'patches');
    }
  });
});
