import { z } from 'zod';
import { parseOptions } from '../base/options.js';
import { examplesOf } from '../datasets/examples.js';
import { type Inputs, listImages } from '../datasets/inputs.js';
import { saveFile } from '../formats/atomic.js';
import { type Example, nameOf } from '../images/example.js';
import type { Run, Skipped } from '../images/run.js';
import { pathOf } from '../images/source.js';
import type { Model } from '../model/model.js';
import { engineOf } from '../model/release.js';
import { cacheFolder, sweep } from './cache.js';
import { type Edit, severityOf } from './compare.js';
import { FINGERPRINT_VERSION, unpackFingerprint } from './fingerprint.js';
import { type Fingerprinting, fingerprintImages } from './fingerprinting.js';
import type { Group } from './groups.js';
import { groupsIn } from './matching.js';
import {
  type GivenModel,
  givenModel,
  modelOf,
  path,
  type SearchOptions,
  searchShape,
  startRun,
} from './options.js';
import { FingerprintStore, type Fingerprints, readFingerprint } from './store.js';

export interface DuplicatesOptions extends SearchOptions {
  /** A model, or its path. Images whose vectors are nearly equal are then compared too. */
  model?: GivenModel;
  /** An HTML file to write, which shows each group's images side by side. */
  report?: string | URL;
  /** A folder in which to keep fingerprints, or false for none. Default: in the user's cache. */
  cache?: string | URL | boolean;
}

export interface Copy {
  width: number;
  height: number;
  /** The size of its file. Zero for pixels. */
  bytes: number;
  /** How it differs from the group's first image. */
  edits: Edit[];
}

export interface DuplicateGroup {
  /** The best copy, and then the others from the least edited on. */
  paths: string[];
  /** One for each path. */
  images: Copy[];
}

export interface Duplicates {
  /** In the order in which their best copies were listed. */
  groups: DuplicateGroup[];
  /** How many images were read, how many of those were not in the cache, and how many were blank. */
  counts: { images: number; decoded: number; blank: number };
  skipped: Skipped[];
}

const shape = {
  ...searchShape,
  model: givenModel.optional(),
  report: path().optional(),
  cache: z.union([z.boolean(), path()], 'a folder, or false').optional(),
};

function settingsOf(run: Run, folder?: string, model?: Model): Omit<Fingerprinting, 'limits'> {
  // With the limits in it, the cache cannot let through an image that they would refuse.
  const engine = JSON.stringify([FINGERPRINT_VERSION, engineOf(run.job), run.limits]);
  return {
    model: model?.encoding().model,
    cache: folder === undefined ? undefined : { folder, engine, encoder: model?.encoderHash },
  };
}

/** Fills the store. Returns its images, which have names, and hold their pixels if `areDrawn`. */
async function fingerprintAll(
  run: Run,
  listed: AsyncIterable<Example>,
  settings: Omit<Fingerprinting, 'limits'>,
  store: FingerprintStore,
  areDrawn: boolean,
) {
  const examples: Example[] = [];
  const counts = { images: 0, decoded: 0, blank: 0 };
  // A file that is listed twice, or through a symbolic link, is no copy of itself.
  const places = new Set<string>();
  for await (const { index, example, value } of run.mapImages(
    'reading',
    fingerprintImages,
    listed,
    settings,
  )) {
    const { packed, isNew, place } = value;
    if (place !== undefined && places.size === places.add(place).size) continue;
    counts.images++;
    if (isNew) counts.decoded++;
    if (unpackFingerprint(packed).keypoints.length === 0) {
      counts.blank++;
      continue;
    }
    const name = nameOf(example, index);
    examples.push({ name, image: areDrawn ? example.image : name });
    await store.add(packed);
  }
  if (counts.images === 0) throw run.noImages('compare');
  return { examples, counts };
}

/** A group's images in their order, each with its index in the store. */
function membersOf(store: Fingerprints, { best, copies }: Group) {
  const [first, ...others] = [{ image: best, edits: [] }, ...copies].map(({ image, edits }) => {
    const { width, height, bytes } = readFingerprint(store, image).facts;
    return { image, copy: { width, height, bytes, edits } };
  });
  others.sort(
    (a, b) =>
      severityOf(a.copy.edits) - severityOf(b.copy.edits) ||
      a.copy.edits.length - b.copy.edits.length ||
      b.copy.bytes - a.copy.bytes ||
      a.image - b.image,
  );
  return [first, ...others];
}

export async function findDuplicates(
  inputs: Inputs,
  options?: DuplicatesOptions,
): Promise<Duplicates> {
  const parsed = parseOptions(shape, options);
  const { cache = true, report } = parsed;
  const run = startRun(parsed);
  await using resources = new AsyncDisposableStack();
  const model = parsed.model && (await modelOf(parsed.model, parsed, resources));
  const folder = cacheFolder(typeof cache === 'boolean' ? cache : pathOf(cache));
  const settings = settingsOf(run, folder, model || undefined);
  const store = resources.use(new FingerprintStore());
  const listed = report ? examplesOf(inputs) : listImages(inputs);
  const { examples, counts } = await fingerprintAll(run, listed, settings, store, Boolean(report));
  const { skipped } = run;

  const fingerprints = await store.finish();
  const found = (await groupsIn(run, fingerprints))
    .sort((a, b) => a.best - b.best)
    .map((group) => membersOf(fingerprints, group));
  if (report) {
    const { duplicatesPage } = await import('../report/duplicates.js');
    const shown = found.map((group) =>
      group.map(({ image, copy }) => ({ example: examples[image], ...copy })),
    );
    await saveFile(pathOf(report), await duplicatesPage(run, shown, counts.images));
  }
  if (folder) await sweep(folder, run.job.signal);
  const groups = found.map((group) => ({
    paths: group.map(({ image }) => nameOf(examples[image], image)),
    images: group.map(({ copy }) => copy),
  }));
  return { groups, counts, skipped };
}
