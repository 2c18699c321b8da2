// What the stored models are held to.

import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { loadModel } from 'hyperfeatures';

export const fileAt = (name) => new URL(name, import.meta.url);

/** A stored model's vector and scores for the stored picture, as lists of numbers. */
export async function resultsOf(name, options) {
  const model = await loadModel(fileAt(`${name}.safetensors`), options);
  const picture = fileAt('picture.png');
  const results = {};
  if (model.task !== 'cloud') results.vector = [...(await model.encode(picture))];
  if (model.task === 'encode') return results;

  const { scores, maps, layers = [maps], detections } = await model.predict(picture);
  if (scores) return { ...results, scores: Object.values(scores) };
  return {
    ...results,
    maps: layers.flatMap(Object.values).flatMap(({ data }) => [...data]),
    boxes: detections.flatMap(({ box }) => Object.values(box)),
  };
}

/** If `module` is the program that was run, stores a new model and its results. It replaces none. */
export async function addIfMain(module, name, results, learn) {
  if (process.argv[1] !== fileURLToPath(module)) return;
  writeFileSync(fileAt(`${name}.safetensors`), (await learn()).toBuffer(), { flag: 'wx' });
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(5)) : value);
  const found = await results({ backend: 'typescript' });
  writeFileSync(fileAt(`${name}.json`), JSON.stringify(found, rounded));
}
