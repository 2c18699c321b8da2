// What training and evaluation say when the options do not fit the labels or the task.

import t from 'tap';
import { REGIONS, stripedScenes } from '../support/annotations.js';
import { refuses } from '../support/checks.js';
import { smallModel } from '../support/models.js';

const scenesOf = (...labels) =>
  stripedScenes(8, labels).map(({ picture, boxes }) => ({ image: picture, boxes }));

const examples = scenesOf('upright', 'level');
const model = await smallModel(REGIONS, examples);

t.test('labels that the model does not know are reported', async (t) => {
  const { unknownLabels, objectsByClass } = await model.evaluate(scenesOf('upright', 'Level'));
  t.strictSame(unknownLabels, { Level: 4 });
  t.equal(objectsByClass.level.objects, 0);
  await refuses(t, model.evaluate(scenesOf('a', 'b')), 'INVALID_LABELS', /knows level, upright/);
});

t.test('an evaluation can try another threshold', async (t) => {
  t.ok((await model.evaluate(examples)).objectRecall > 0.5);
  t.equal((await model.evaluate(examples, { threshold: 1e6 })).objectRecall, 0);
});

t.test('a mistyped class is refused before anything is learned', async (t) => {
  const stages = new Set();
  const options = { ...REGIONS, classes: ['uprite'], onProgress: ({ stage }) => stages.add(stage) };
  await refuses(t, smallModel(options, examples), 'INVALID_LABELS', /uprite.*level, upright/);
  t.strictSame([...stages], ['looking for copies', 'measuring annotations']);
});

t.test("another task's options are not ignored in silence", async (t) => {
  await refuses(t, model.predict(examples[0].image, { parts: true }), 'INVALID_OPTION', /cloud/);
  await refuses(t, smallModel({ classes: ['a'] }), 'INVALID_OPTION', /not for encode/);
  t.match((await smallModel({ radius: 30 })).warnings, [/`radius` has no effect/]);
});

t.test('topics for more levels than the preset has add those levels', async (t) => {
  const settings = { words: undefined, topics: [0, 0, 2], iterations: 1, sampleRows: 500 };
  const { levels } = (await smallModel(settings)).inspect();
  t.match(levels, [{ topics: 0 }, { topics: 0 }, { level: 2, topics: 2 }]);
});
