// Finds the images that are nearest to a query, and the groups of near-copies in a folder.
//
//   node examples/similar-images.ts FOLDER [QUERY]
//
// The preset `search` needs no labels. Its vectors have unit length, so their dot product is their
// similarity, and any vector index can hold them. This one is USearch.

import { existsSync } from 'node:fs';
import { train } from 'hyperfeatures';
import sharp, { type Sharp } from 'sharp';
import { Index, MetricKind } from 'usearch';

const [folder, query] = process.argv.slice(2);
if (!folder || (query && !existsSync(query))) {
  console.error('Usage: node examples/similar-images.ts FOLDER [QUERY]');
  process.exit(2);
}

// 1. Learn from a sample of the folder, and index all of it.

const model = await train(folder, { preset: 'search' });
const index = new Index(model.dimensions, MetricKind.IP);
const images: { file: string; vector: Float32Array }[] = [];
for await (const { input, vector, error } of model.encodeAll(folder)) {
  if (error) {
    console.error(`Skipped ${input}: ${error.message}`);
    continue;
  }
  index.add(BigInt(images.length), vector);
  images.push({ file: input, vector });
}
console.log(`Indexed ${images.length} images`);

function nearest(vector: Float32Array, count: number) {
  const { keys, distances } = index.search(vector, count, 1);
  return Array.from(keys, (key, rank) => ({ id: Number(key), similarity: 1 - distances[rank] }));
}

// 2. Search.

if (query) {
  console.log(`\nNearest to ${query}:`);
  for (const { id, similarity } of nearest(await model.encode(query), 5)) {
    console.log(`  ${similarity.toFixed(3)}  ${images[id].file}`);
  }
}

// 3. Choose a threshold. Edit some images in the ways that your copies differ, and see how similar
// they stay. Compare that with each image's nearest neighbour, which is mostly an unrelated one.

const EDITS: Record<string, (image: Sharp) => Sharp> = {
  recompressed: (image) => image.jpeg({ quality: 40 }),
  brightened: (image) => image.linear(1.2),
  padded: (image) => image.extend({ top: 40, bottom: 40, background: 'white' }),
  turned: (image) => image.rotate(5, { background: 'white' }),
};

const dot = (a: Float32Array, b: Float32Array) =>
  a.reduce((total, value, at) => total + value * b[at], 0);

/** Prints the 5th, 50th and 95th percentiles of some similarities, and returns them. */
function spread(name: string, similarities: number[]) {
  const sorted = similarities.toSorted((a, b) => a - b);
  const row = [0.05, 0.5, 0.95].map((share) => sorted[Math.floor(share * sorted.length)] ?? 0);
  console.log(`  ${name.padEnd(18)}${row.map((value) => value.toFixed(3)).join('  ')}`);
  return { low: row[0], median: row[1] };
}

const sample = images.filter((_, id) => id % Math.ceil(images.length / 40) === 0);
console.log(`\n${'Similarity'.padEnd(20)}   5%    50%    95%`);
let copies = 1;
for (const [name, edit] of Object.entries(EDITS)) {
  const similarities: number[] = [];
  for (const { file, vector } of sample) {
    // sharp reads fewer formats than the model does.
    const copy = await edit(sharp(file).autoOrient())
      .toBuffer()
      .catch(() => undefined);
    if (copy) similarities.push(dot(vector, await model.encode(copy)));
  }
  copies = Math.min(copies, spread(name, similarities).low);
}
const neighbours = sample.flatMap(({ vector }) => nearest(vector, 2)[1]?.similarity ?? []);
const unrelated = spread('nearest neighbour', neighbours).median;

// Lower finds more copies, and higher makes fewer mistakes. Look at the groups, and move it.
const threshold = (copies + unrelated) / 2;
console.log(`Threshold: ${threshold.toFixed(3)}`);

// 4. Group the images that a chain of near-copies connects.

const grouped = new Set<number>();
for (const first of images.keys()) {
  if (grouped.has(first)) continue;
  const group = new Set([first]);
  for (const member of group) {
    grouped.add(member);
    for (const { id, similarity } of nearest(images[member].vector, 10)) {
      if (similarity >= threshold && !grouped.has(id)) group.add(id);
    }
  }
  if (group.size === 1) continue;
  console.log(`\nNear-copies:\n${[...group].map((id) => `  ${images[id].file}`).join('\n')}`);
}
