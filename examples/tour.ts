// A tour: train a model, encode images with it, classify them, and find the faulty ones.
//
//   npm start              on generated pictures
//   npm start -- FOLDER    on your own; the names of any sub-folders are their labels, and those
//                          in one named good show what is normal
//
// It writes only to a new temporary folder.

import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { type Example, HyperfeaturesError, listImages, loadModel, train } from 'hyperfeatures';
import { writeMotifs } from './motifs.ts';
import { writeTrays } from './trays.ts';

const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

async function encode(examples: Example[], work: string): Promise<void> {
  console.log(`\nLearning features from ${examples.length} images, without their labels...`);
  const trained = await train(examples, { sampleRows: 20_000 });
  const file = path.join(work, 'features.safetensors');
  await trained.save(file);
  console.log(`  The model is one file: ${file}`);

  const model = await loadModel(file);
  console.log(`\nEncoding them, as ${model.dimensions} numbers each...`);
  for await (const { index, input, vector, error } of model.encodeAll(examples)) {
    const name = input.name ?? path.basename(`${input.image}`);
    if (error) console.log(`  ${name} is skipped: ${error.message}`);
    else if (index < 3) {
      const first = Array.from(vector.subarray(0, 6), (value) => value.toFixed(3));
      console.log(`  ${name}: ${first.join(' ')} ...`);
    }
  }
}

async function classify(classes: Example[][], work: string): Promise<void> {
  const training = classes.flatMap((own) => own.filter((_, index) => index % 3 !== 1));
  const test = classes.flatMap((own) => own.filter((_, index) => index % 3 === 1));
  console.log(`\nLearning ${classes.length} classes from ${training.length} of the images...`);
  const options = { task: 'classify', invariance: 'none', sampleRows: 20_000 } as const;
  const flat = await train(training, { ...options, words: [128] });
  const stacked = await train(training, { ...options, words: [32, 96] });

  const report = path.join(work, 'report.html');
  const before = (await flat.evaluate(test)).accuracy;
  const after = (await stacked.evaluate(test, { report })).accuracy;
  console.log(`  Curves and mistakes: ${report}`);
  console.log(`\nAccuracy on the other ${test.length}, with 128 numbers an image:`);
  console.log(`  one level, a bag of words:   ${percent(before)}`);
  console.log(`  two levels, hyperfeatures:   ${percent(after)}`);
  console.log(`  the gain from levels:        ${(100 * (after - before)).toFixed(1)} points`);
}

async function findFaults(good: Example[], test: Example[], work: string): Promise<void> {
  console.log(`\nLearning what is normal from ${good.length} good images...`);
  const model = await train(good, { task: 'anomaly', falseRejectRate: 0.02 });
  for (const warning of model.warnings) console.log(`  ${warning}`);

  const report = path.join(work, 'inspection.html');
  const { byLabel = [] } = await model.evaluate(test, { report });
  for (const { label, images, rejected } of byLabel)
    console.log(`  ${label}: ${rejected} of ${images} rejected`);
  console.log(`  Scores and mistakes: ${report}`);

  const overlay = path.join(work, 'heat-map.png');
  for await (const { input, prediction } of model.predictAll(test.toReversed())) {
    if (!prediction?.isAnomalous) continue;
    await writeFile(overlay, await model.overlay(input.image, prediction));
    console.log(`  A heat map: ${overlay}`);
    break;
  }
}

async function findFaultyTrays(work: string): Promise<void> {
  const folder = path.join(work, 'trays');
  await writeTrays(folder, { train: 60, test: 10 });
  console.log(`\nDrew trays of parts in ${folder}`);
  const [good, test] = ['train', 'test'].map((part) =>
    Array.fromAsync(listImages(path.join(folder, part))),
  );
  await findFaults(await good, await test, work);
}

async function tour(own?: string): Promise<void> {
  const work = await mkdtemp(path.join(tmpdir(), 'hyperfeatures-tour-'));
  // npm runs scripts in the package's folder, and says where it was called from.
  const folder = own ? path.resolve(process.env.INIT_CWD ?? '', own) : path.join(work, 'images');
  if (!own) {
    await writeMotifs(folder, 90);
    console.log(`Drew three classes of pictures in ${folder}`);
    console.log('  All have the same fragments. The classes differ in which lie side by side.');
  }

  const examples: Example[] = [];
  const classes = new Map<string, Example[]>();
  for await (const example of listImages(folder)) {
    const { label } = example;
    examples.push(example);
    if (label !== undefined) classes.getOrInsert(label, []).push(example);
  }

  await encode(examples, work);
  const usable = [...classes.values()].filter((own) => own.length > 1);
  if (usable.length > 1) await classify(usable, work);
  else console.log('\nTo classify too, put the images of each class in a sub-folder.');

  const good = classes.get('good')?.filter((_, index) => index % 3 !== 1);
  if (!own) await findFaultyTrays(work);
  else if (good) await findFaults(good, [...new Set(examples).difference(new Set(good))], work);
}

await tour(process.argv[2]).catch((error) => {
  if (!(error instanceof HyperfeaturesError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
});
