// The stored model of the task segment. `node test/golden/segment.js` made it, and refuses to
// replace it.

import { loadModel } from 'hyperfeatures';
import { cells, segmenter } from '../support/cells.js';
import { times } from '../support/numbers.js';
import { addIfMain, fileAt } from './results.js';

export async function segmentResults(options) {
  const model = await loadModel(fileAt('segment.safetensors'), options);
  const { detections } = await model.predict(cells(100, 90, 70).image);
  return {
    scores: detections.map(({ score }) => score),
    areas: detections.map(({ area }) => area),
  };
}

await addIfMain(import.meta.url, 'segment', segmentResults, () =>
  segmenter(times(3, (seed) => cells(seed))),
);
