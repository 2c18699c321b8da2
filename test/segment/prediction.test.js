// What a segmenter gives: through the command, and for images of any size.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { decode } from 'fast-png';
import { loadModel } from 'hyperfeatures';
import t from 'tap';
import { decompressCounts } from '../../dist/formats/coco-rle.js';
import { segmentationOf } from '../../dist/tasks/segment/predict.js';
import { joinStrips, scoreStrip } from '../../dist/tasks/segment/scores.js';
import { writeCells } from '../../examples/cells.ts';
import { cells } from '../support/cells.js';
import { holds, near } from '../support/checks.js';
import { context, definitionOf, prepared } from '../support/internals.js';
import { folderOf } from '../support/models.js';
import { Random, sum, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';
import { runCommand } from '../support/processes.js';

const at = folderOf(t);
await writeCells(at(), { train: 3, test: 2 }, 120);
const run = (line) => runCommand(line, { cwd: at() });
const pixelsOf = (file) => [...decode(readFileSync(at(file))).data];

const trained = await run(
  'train train.csv -o model --task segment --palette palette.csv --steps 100',
);
const model = await loadModel(at('model'));

t.test('the masks, the COCO results and the figures agree', needsPython, async (t) => {
  t.match(trained, { status: 0, stderr: /classes membrane, nucleus/ });
  const [predicted, evaluated] = await Promise.all([
    run('predict test/0.png test/1.png -m model -o found.json --masks masks --overlays overlays'),
    run('evaluate test.csv -m model --json --report report.html'),
  ]);
  t.equal(predicted.status, 0, predicted.stderr);
  const { meanIou, pixelsByClass } = JSON.parse(evaluated.stdout);
  const masks = times(2, (index) => pixelsOf(`masks/test/${index}.mask.png`));
  const labels = times(2, (index) => pixelsOf(`test/${index}_mask.png`));
  const { iou } = oracle('locations', 'figures', { sets: [], labels, masks, classes: 2 });
  near(t, [pixelsByClass.membrane.iou, pixelsByClass.nucleus.iou], iou, 1e-9);
  t.ok(meanIou > 0.7, `a mean IoU of ${meanIou}`);

  const results = JSON.parse(readFileSync(at('found.json'), 'utf8'));
  const { maps, areas, boxes } = oracle('locations', 'painted', { results });
  t.strictSame(maps, masks, "pycocotools' reading of the outlines");
  t.strictSame([areas, boxes], [results.map(({ area }) => area), results.map(({ bbox }) => bbox)]);
});

t.test('a line of JSON has outlines, and no label map', async (t) => {
  const line = JSON.parse((await run('predict test/0.png -m model')).stdout);
  const { labelMap, ...rest } = await model.predict(at('test/0.png'));
  t.hasStrict(line, rest);
  t.notOk('labelMap' in line);
});

t.test('a threshold drops whole detections, from the label map too', async (t) => {
  const { detections } = await model.predict(at('test/0.png'));
  const kept = await model.predict(at('test/0.png'), { threshold: detections[2].score });
  t.strictSame(kept.detections, detections.slice(0, 3));
  t.equal(kept.labelMap.filter(Boolean).length, sum(kept.detections.map(({ area }) => area)));
});

for (const [name, bounds] of [
  ['at full size', [9999, 9999]],
  ['scaled down', [1100, 1100]],
]) {
  t.test(`strips and tiles have no seams, ${name}`, async (t) => {
    const definition = definitionOf(model);
    const image = await prepared(cells(5, 70, 1500).image, {
      preparation: { ...definition.preparation, bounds },
    });
    // One strip is two tiles. The others cut the image elsewhere.
    const whole = scoreStrip(context, definition, image);
    const edges = [0, 333, 401, 1007, image.size.height];
    const strips = times(4, (index) => {
      const strip = { top: edges[index], bottom: edges[index + 1] };
      return scoreStrip(context, definition, { ...image, strip });
    });
    near(t, joinStrips(strips, image.original).scores, whole.scores, 5e-3);
  });
}

const side = fc.integer({ min: 1, max: 9 });

await holds(t, 'outlines make up the label map', fc.tuple(side, side, fc.nat()), (shape) => {
  const [width, height, seed] = shape;
  const random = new Random(seed);
  const labels = Uint8Array.from(times(width * height, () => random.below(4) % 3));
  const pixels = { labels: labels.slice(), scores: Float32Array.from(labels) };
  const painted = new Uint8Array(labels.length);
  for (const one of segmentationOf(pixels, { width, height }, ['1', '2'], 0).detections) {
    const counts = decompressCounts(one.segmentation.counts);
    assert.ok(counts.slice(1).every((count) => count > 0));
    const bits = counts.flatMap((count, run) => times(count, () => run % 2));
    assert.equal(bits.length, labels.length);
    for (const [at, bit] of bits.entries())
      painted[(at % height) * width + Math.floor(at / height)] += bit * Number(one.label);
  }
  assert.deepEqual(painted, labels);
});
