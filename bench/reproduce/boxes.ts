// How well the boxes of the task regions fit the objects of VOC 2005, with every setting at its default.

import { type Evaluation, train } from 'hyperfeatures';
import { alarmsOf } from './inspection.ts';
import { type Experiment, each, listOf, Results, table } from './shared.ts';

export const measureBoxes: Experiment = async ({ data, seeds }) => {
  const runs = await each(seeds, async (seed) => {
    const model = await train(listOf(data, 'regions', 'train'), { task: 'regions', seed });
    return each([undefined, 0], (threshold) =>
      model.evaluate(listOf(data, 'regions', 'test'), { threshold }),
    ).finally(() => model.close());
  });
  const classes = Object.keys(runs[0][0].objectsByClass ?? {});
  const rows = ["the model's", '0'].map((threshold, index) => {
    const evaluations: Evaluation[] = runs.map((run) => run[index]);
    const results = new Results(evaluations);
    return [
      threshold,
      results.of(({ boxAp50 }) => boxAp50, 1),
      ...classes.map((label) => results.of((one) => one.objectsByClass?.[label].boxAp50, 1)),
      results.of(({ objectRecall }) => objectRecall, 1),
      alarmsOf(evaluations),
    ];
  });
  return table(['threshold', 'box AP', ...classes, 'recall', 'false alarms an image'], rows);
};
