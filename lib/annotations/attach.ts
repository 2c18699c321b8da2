// Joins images to annotations that are kept apart from them.

import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { coded, HyperfeaturesError } from '../errors.js';
import type { Example } from '../images/example.js';
import { extensionOf, hasImageExtension, isClutter } from '../images/formats.js';
import { listImages } from '../images/inputs.js';
import { readVoc } from './files.js';

const withoutExtension = (file: string) => file.slice(0, file.length - path.extname(file).length);

/** A path's folders and then its name without the extension, innermost first. */
const partsOf = (file: string) => withoutExtension(path.resolve(file)).split(path.sep).reverse();

const isAnnotated = ({ boxes, mask }: Example) => boxes !== undefined || mask !== undefined;

/** What `source` annotates: a list or COCO file, or a folder of VOC files or of masks. */
async function* annotationsIn(source: string): AsyncGenerator<Example> {
  const status = await stat(source).catch((error) => {
    throw coded('INPUT_NOT_FOUND', `The annotations ${source} cannot be read`, error);
  });
  if (!status.isDirectory()) return yield* listImages(source);
  for (const name of (await readdir(source, { recursive: true })).sort()) {
    const file = path.join(source, name);
    if (name.split(path.sep).some(isClutter)) continue;
    if (extensionOf(name) === 'xml') yield { ...(await readVoc(file)), image: file };
    else if (hasImageExtension(name))
      yield { image: file.replace(/[_-]mask(?=\.\w+$)/i, ''), mask: file };
  }
}

/** The image with an annotation's name; of several, the one whose folders agree furthest. */
function match(annotation: string, namesakes: Example[]): Example | undefined {
  const wanted = partsOf(annotation);
  const agreement = namesakes.map(({ image }) => {
    const differs = partsOf(image as string).findIndex((part, index) => part !== wanted[index]);
    return differs < 0 ? Number.POSITIVE_INFINITY : differs;
  });
  const most = Math.max(...agreement);
  const best = namesakes.filter((_, index) => agreement[index] === most);
  if (best.length <= 1) return best[0];
  const both = `${best[0].image} or ${best[1].image}`;
  throw new HyperfeaturesError(
    'INVALID_ANNOTATION',
    `The annotation of ${annotation} could be of ${both}`,
  );
}

async function attachFrom(source: string, examples: Example[]): Promise<void> {
  const byName = new Map<string, Example[]>();
  for (const example of examples) {
    if (typeof example.image !== 'string') continue;
    const [name] = partsOf(example.image);
    byName.set(name, [...(byName.get(name) ?? []), example]);
  }
  let matches = 0;
  for await (const { image, boxes, mask, frame } of annotationsIn(source)) {
    const example = match(image as string, byName.get(partsOf(image as string)[0]) ?? []);
    if (!example || !(boxes || mask)) continue;
    if (boxes) Object.assign(example, { boxes: [...(example.boxes ?? []), ...boxes], frame });
    example.mask = mask ?? example.mask;
    matches++;
  }
  if (matches > 0) return;
  throw new HyperfeaturesError('INVALID_ANNOTATION', `Nothing in ${source} annotates these images`);
}

/** Looks for a VOC file beside the image, or in the Annotations folder beside its folder. */
async function attachSidecar(example: Example): Promise<void> {
  if (typeof example.image !== 'string' || isAnnotated(example)) return;
  const { dir, name } = path.parse(example.image);
  const places = ['.', '../Annotations', '../annotations'].map((folder) =>
    path.join(dir, folder, `${name}.xml`),
  );
  const file = places.find((place) => existsSync(place));
  if (!file) return;
  const { boxes, frame } = await readVoc(file);
  Object.assign(example, { boxes, frame });
}

/**
 * Gives each image once, with its boxes and mask. An image that a folder and a list both name takes
 * the list's annotation, and a file that is some image's mask is not itself an image.
 */
export async function withAnnotations(listed: Example[], source?: string): Promise<Example[]> {
  const keyOf = (file: unknown) => (typeof file === 'string' ? path.resolve(file) : file);
  const merged = new Map<unknown, Example>();
  for (const example of listed) {
    const known = merged.get(keyOf(example.image));
    if (known && !isAnnotated(example)) continue;
    const boxes = known?.boxes ? [...known.boxes, ...(example.boxes ?? [])] : example.boxes;
    merged.set(keyOf(example.image), { ...known, ...example, boxes });
  }

  const inSource = (file: unknown) =>
    source !== undefined && `${keyOf(file)}`.startsWith(path.join(path.resolve(source), path.sep));
  const all = [...merged.values()];
  // Annotations in a sub-folder of the input are masks; in the input itself, they sit beside it.
  const examples = all.every(({ image }) => inSource(image))
    ? all
    : all.filter(({ image }) => !inSource(image));
  if (source === undefined) for (const example of examples) await attachSidecar(example);
  else await attachFrom(source, examples);

  const masks = new Set(examples.map(({ mask }) => keyOf(mask)));
  return examples.filter(({ image }) => !masks.has(keyOf(image)));
}
