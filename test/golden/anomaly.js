// The stored model of the task anomaly, which aligns its parts. `node test/golden/anomaly.js` made
// it, and refuses to replace it.

import { loadModel, train } from 'hyperfeatures';
import { times } from '../support/numbers.js';
import { key } from '../support/parts.js';
import { addIfMain, fileAt } from './results.js';

export async function anomalyResults(options) {
  const model = await loadModel(fileAt('anomaly.safetensors'), options);
  const { score, maps } = await model.predict(key(100, { isChipped: true }).image);
  return {
    logScore: [Math.log(score)],
    map: Array.from(maps.anomaly.data, (value) => value / score),
  };
}

await addIfMain(import.meta.url, 'anomaly', anomalyResults, () =>
  train(
    times(8, (seed) => key(seed).image),
    { task: 'anomaly' },
  ),
);
