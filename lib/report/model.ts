// The page of `inspect --report`.

import { type Matrix, range, rowOf, toDense } from '../base/matrix.js';
import { Random } from '../base/random.js';
import { examplesOf } from '../datasets/examples.js';
import type { Inputs } from '../datasets/inputs.js';
import { type Descriptor, nameOfDescriptor } from '../features/descriptors/descriptor.js';
import type { Encoding } from '../features/encode.js';
import {
  climb,
  type Encoder,
  type Level,
  type LevelState,
  layoutOf,
  type Stream,
} from '../features/levels.js';
import { framesOf } from '../features/nodes.js';
import { defineImageOperation } from '../images/operations.js';
import type { Run } from '../images/run.js';
import { decodeImage, scaleToOriginal, workingImage } from '../images/working.js';
import { unproject } from '../learn/projection.js';
import type { ModelDefinition } from '../model/schema.js';
import type { ModelSummary } from '../model/summary.js';
import { sharing, unpack } from '../runtime/shared.js';
import { glyphOf } from './glyphs.js';
import { type Html, html, page, table } from './html.js';
import type { Square } from './pictures.js';
import { NO_PICTURE, thumbnailsOf, type View } from './thumbnails.js';

/** These bound the time that the page takes, and its size. */
const MAX_IMAGES = 300;
const MAX_WORDS = 400;
/** The `.patches` style in html.ts lays out 2 x 2 patches of this side, in pixels. */
const PATCHES_PER_WORD = 4;
const PATCH_SIDE = 52;

interface Activation {
  vote: number;
  square: Square;
}

/**
 * Many nodes give a word nearly their whole vote. A penalty on distance to its centre breaks the
 * tie.
 */
const DISTANCE_WEIGHT = 0.1;

/** Level 0's SIFT words are drawn as glyphs, and all others as patches. */
const hasGlyphs = ({ kind }: Descriptor, depth: number) => depth === 0 && kind === 'sift';

/** For each word, the node that votes for it most. `frames` says where the nodes are. */
function activationsOf({ level, features, codes }: LevelState, frames: Matrix) {
  const rows = toDense(features.values);
  const { offsets, indices, data } = codes.values;
  const best = new Map<number, Activation>();
  for (let node = 0; node < rows.rows; node++) {
    for (let entry = offsets[node]; entry < offsets[node + 1]; entry++) {
      const word = indices[entry];
      const toBeat = best.get(word)?.vote ?? Number.NEGATIVE_INFINITY;
      if (data[entry] <= toBeat) continue;
      const mean = rowOf(level.coder.mixture.means, word);
      const distance = rowOf(rows, node).reduce(
        (total, value, d) => total + (value - mean[d]) ** 2,
        0,
      );
      const vote = data[entry] - DISTANCE_WEIGHT * distance;
      const [x, y, side] = rowOf(frames, node);
      if (vote > toBeat) best.set(word, { vote, square: [x, y, side] });
    }
  }
  return best;
}

const findActivations = defineImageOperation(
  import.meta.url,
  'activations',
  async (context, sample, settings: Encoding) => {
    const { encoder } = unpack(settings.model);
    const image = workingImage(
      context,
      await decodeImage(sample.image, encoder.preparation, settings.limits),
    );
    return encoder.streams.flatMap((stream) =>
      Array.from(climb(context, stream, image), (state, depth) =>
        hasGlyphs(stream.descriptor, depth)
          ? undefined
          : activationsOf(state, framesOf(state.codes.grids, scaleToOriginal(image))),
      ),
    );
  },
);

/** A level's commonest words, from the commonest. */
function commonWords({ coder: { mixture } }: Level): number[] {
  return range(mixture.weights.length)
    .sort((a, b) => mixture.weights[b] - mixture.weights[a])
    .slice(0, MAX_WORDS);
}

const card = (level: Level, word: number, picture: Html) =>
  html`<figure>${picture}<figcaption>${word}: ${(100 * level.coder.mixture.weights[word]).toFixed(1)}%</figcaption></figure>`;

function glyphsOf({ descriptor, levels: [level] }: Stream): Html {
  const centres = unproject(level.projection, level.coder.mixture.means);
  const descriptors = range(centres.rows).map((word) => rowOf(centres, word));
  const peaks = Float32Array.from(descriptors, (descriptor) => Math.max(...descriptor)).sort();
  // Full brightness is the upper quartile of the words' peaks, so that a few sharp words dim no
  // others.
  const brightest = peaks[Math.floor(0.75 * peaks.length)] || 1;
  return html`<h2>Level 0 of ${nameOfDescriptor(descriptor)}: words</h2>
<p>Each stroke lies along the edge that its bin detects, and is as bright as its weight. Under each word are its number and how often it occurs.</p>
<div class="cards">${commonWords(level).map((word) => card(level, word, glyphOf(descriptors[word], brightest)))}</div>`;
}

async function patchesOf(run: Run, encoder: Encoder, images: Inputs): Promise<Html[]> {
  const examples = await run.job.abortable(new Random(0).sample(examplesOf(images), MAX_IMAGES));
  const found = await sharing({ encoder }, async (model) => {
    const results = [];
    for await (const result of run.mapImages('searching', findActivations, examples, { model })) {
      results.push(result);
    }
    return results;
  });
  if (found.length === 0) throw run.noImages('draw patches from');

  const sections = layoutOf(encoder).flatMap(({ descriptor, level, depth }, place) => {
    if (hasGlyphs(descriptor, depth)) return [];
    const words = commonWords(level).map((word) => {
      const views = found
        .flatMap(({ example, value }): (View & Activation)[] => {
          const activation = value[place]?.get(word);
          return activation ? [{ example, ...activation }] : [];
        })
        .sort((a, b) => b.vote - a.vote);
      return { word, views: views.slice(0, PATCHES_PER_WORD) };
    });
    return [{ title: `Level ${depth} of ${nameOfDescriptor(descriptor)}`, level, words }];
  });
  const urls = await thumbnailsOf(
    run,
    sections.flatMap(({ words }) => words.flatMap(({ views }) => views)),
    { side: PATCH_SIDE, isCut: true },
  );
  const patch = (view: View) =>
    html`<img width="${PATCH_SIDE}" height="${PATCH_SIDE}" alt="" src="${urls.get(view) ?? NO_PICTURE}">`;
  return sections.map(
    ({ title, level, words }) => html`<h2>${title}: the patches that most excite each word</h2>
<p>The best from each of ${PATCHES_PER_WORD} different images, out of ${found.length}.</p>
<div class="cards">${words.map(({ word, views }) => card(level, word, html`<div class="patches">${views.map(patch)}</div>`))}</div>`,
  );
}

/** 'levelWeight' as 'Level weight'. */
const headingOf = (key: string) =>
  key[0].toUpperCase() + key.slice(1).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

export async function modelPage(
  run: Run,
  definition: ModelDefinition,
  summary: ModelSummary,
  images?: Inputs,
) {
  const levels = summary.levels.map(
    ({ descriptor, channel, level, coder, inputs, words, topics, output }) => [
      `${descriptor} ${level}${channel ? `, channel ${channel}` : ''}`,
      coder,
      inputs,
      words,
      topics || '-',
      output,
    ],
  );
  const { encoder } = definition;
  const learned = summary.detectors ?? summary.classes;
  const classes =
    learned.length > 0 && table(Object.keys(learned[0]).map(headingOf), learned.map(Object.values));
  const sift = encoder?.streams.filter(({ descriptor }) => hasGlyphs(descriptor, 0));
  return page(
    'Model',
    html`<p>Task ${summary.task}, preset ${summary.preset}, model ${summary.hash.slice(0, 12)}. ${encoder ? `It gives ${summary.dimensions} numbers an image. At most ${MAX_WORDS} words of a level are drawn.` : 'It has no encoder, whose words could be drawn.'}</p>
<div class="tables">
${encoder && table(['Level', 'Coder', 'Inputs', 'Words', 'Topics', 'Output'], levels)}
${classes}
</div>
${sift?.map(glyphsOf)}
${encoder && images !== undefined && (await patchesOf(run, encoder, images))}`,
  );
}
