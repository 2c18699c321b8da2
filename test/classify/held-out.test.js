// Training says how its model did on held-out images, and learns from each region once.

import { train } from 'hyperfeatures';
import t from 'tap';
import { RowStore } from '../../dist/learn/svm/store.js';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { plate, plates } from '../support/flaws.js';
import { scene } from '../support/images.js';
import { folderOf, SMALL, smallModel } from '../support/models.js';
import { rowsOf } from '../support/numbers.js';
import { flagsOf, runCommand } from '../support/processes.js';
import { png } from '../support/writers.js';

const scenes = stripedScenes(12);
const annotated = scenes.map(({ picture, boxes }) => ({ image: picture, boxes }));

t.test('the command prints the accuracy on stderr', async (t) => {
  const files = scenes.flatMap(({ name, picture }, seed) => [
    [`grey/${name}`, png(picture)],
    [`discs/${name}`, png(scene(seed))],
  ]);
  const at = folderOf(t, Object.fromEntries(files));
  const line = `train . -o model --task classify ${flagsOf(SMALL)}`;
  const { stdout, stderr } = await runCommand(line, { cwd: at() });
  t.equal(stdout, '');
  t.match(stderr, 'On 24 held-out images: accuracy 100.00%, mean class accuracy 100.00%');
});

t.test('regions and clouds count objects and false alarms', async (t) => {
  const regions = await smallModel(REGIONS, annotated);
  t.strictSame(regions.heldOut, {
    images: 12,
    objects: 12,
    objectRecall: 1,
    falseAlarmsPerImage: 0,
  });
  t.strictSame(regions.warnings, []);

  const settings = { size: '96x72', layers: 2, patchSize: 16, architecture: 1, models: 2 };
  const cloud = await train(annotated, { task: 'cloud', classes: ['level'], ...settings });
  t.match(cloud.heldOut, { images: 3, objects: Number, objectRecall: 1 });
});

t.test('a detector that finds nothing says so', async (t) => {
  // The flaws are real, and the boxes are those of other plates.
  const misplaced = plates(8, 0).map((one, seed) => ({ ...one, boxes: plate(50 + seed).boxes }));
  const options = {
    task: 'regions',
    words: [8],
    layers: 2,
    iterations: 2,
    cost: 1,
    falseAlarmsPerImage: 0,
  };
  const model = await train(misplaced, options);
  t.match(model.warnings.join(), /finds nothing in held-out images: it missed all 16 objects/);
  t.equal(model.heldOut?.objectRecall, 0);
});

t.test('mining adds no row twice', async (t) => {
  const { append } = RowStore.prototype;
  const rows = [];
  RowStore.prototype.append = function (added) {
    rows.push(...rowsOf(added).map(String));
    return append.call(this, added);
  };
  t.teardown(() => Object.assign(RowStore.prototype, { append }));
  const stages = new Set();
  const careless = plates(8, 0).map((one) => ({ ...one, boxes: one.boxes.slice(1) }));
  await train(careless, {
    task: 'regions',
    words: [16],
    layers: 2,
    iterations: 2,
    cost: 1,
    spatialPyramid: '1x1+2x2',
    memory: 1,
    onProgress: ({ stage }) => stages.add(stage),
  });
  t.ok(stages.has('mining negatives, round 2'));
  t.equal(new Set(rows).size, rows.length);
});
