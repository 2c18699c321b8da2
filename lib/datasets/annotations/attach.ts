// Matches images to annotations that are stored separately.

import { stat } from 'node:fs/promises';
import path from 'node:path';
import { coded, HyperfeaturesError } from '../../base/errors.js';
import type { Example } from '../../images/example.js';
import { hasImageExtension } from '../../images/formats.js';
import { onDisk, splitPage } from '../../images/names.js';
import { isFilePart } from '../../images/pixels.js';
import { filesBelow } from '../folders.js';
import { listImages } from '../inputs.js';
import { parseDatasetName } from '../splits.js';
import { pagesOfExample } from '../stacks.js';
import { nameBeforeUpload } from './locate.js';
import { isSidecar, Sidecars } from './sidecars.js';
import { shareVoidAroundStrokes } from './strokes.js';
import { MASK_NAMING, withoutMaskSuffix } from './suffixes.js';
import { LABEL_PLACES } from './yolo-labels.js';

const withoutExtension = (file: string) => file.slice(0, file.length - path.extname(file).length);

/** The suffixes of a path, shortest first, without its extension: name, folder/name, and so on. */
function endingsOf(name: string): string[] {
  const { file, page = '' } = splitPage(name);
  const parts = withoutExtension(path.resolve(file)).normalize().split(path.sep);
  return parts.map((_, count) => `${parts.slice(-1 - count).join('/')}/${page}`);
}

const keyOf = (file: unknown) => (typeof file === 'string' ? path.resolve(file) : file);

const refusal = (message: string) => new HyperfeaturesError('INVALID_ANNOTATION', message);

const isAnnotated = ({ boxes, mask }: Example) => boxes !== undefined || mask !== undefined;

/**
 * What `source` annotates: a list or COCO file, or a folder of masks or of files for one image each.
 * Such a file is read only if `imageOf` finds its image, since the folder may hold other text.
 */
async function* annotationsIn(
  source: string,
  imageOf: (file: string) => string | undefined,
): AsyncGenerator<Example> {
  const status = await stat(onDisk(source)).catch((error) => {
    throw coded('INPUT_NOT_FOUND', `The annotations ${source} cannot be read`, error);
  });
  if (!status.isDirectory()) return yield* listImages(source);
  const sidecars = new Sidecars();
  for (const file of await filesBelow(source)) {
    if (hasImageExtension(file)) yield { image: file, mask: file };
    const image = isSidecar(file) && imageOf(file);
    const annotation = image && (await sidecars.readIn(source, file, image));
    if (annotation) yield { ...annotation, image: file };
  }
}

/**
 * Finds the image with an annotation's name. If there are several, the longest matching path wins.
 */
function matcherOf(examples: Example[], rename = (file: string) => file) {
  const byEnding = new Map<string, Example[]>();
  for (const example of examples) {
    if (typeof example.image !== 'string') continue;
    for (const ending of endingsOf(rename(example.image))) {
      const namesakes = byEnding.get(ending) ?? [];
      byEnding.set(ending, namesakes);
      namesakes.push(example);
    }
  }
  return (annotated: string) => {
    const endings = endingsOf(annotated);
    const agreement = endings.findLastIndex((ending) => byEnding.has(ending));
    const [example, rival] = byEnding.get(endings[agreement]) ?? [];
    if (!rival) return example && { example, agreement };
    throw refusal(`The annotation of ${annotated} could be of ${example.image} or ${rival.image}`);
  };
}

const beforeUpload = (file: string) =>
  path.join(path.dirname(file), nameBeforeUpload(path.basename(file)));

/**
 * Finds an annotation's image by its exact name, or else without a mask's suffix or an upload's
 * hash. Each fallback lowers the agreement by less than one folder's worth.
 */
function finderOf(examples: Example[]) {
  const [match, matchUploaded] = [matcherOf(examples), matcherOf(examples, beforeUpload)];
  return ({ image, mask }: Example) => {
    const name = image as string;
    const bare = mask === image ? withoutMaskSuffix(name) : name;
    const ways = [
      () => match(name),
      () => match(bare),
      () => match(beforeUpload(bare)),
      () => matchUploaded(bare),
    ];
    for (const [turn, way] of ways.entries()) {
      const found = way();
      // If masks share the images' folder, each image is listed as a mask too, and must not match
      // itself.
      const isItself = keyOf(mask) === keyOf(found?.example.image);
      if (found && !isItself) return { ...found, agreement: found.agreement - turn / ways.length };
      if (found && bare === name) break;
    }
    return undefined;
  };
}

/** An annotation that matches an image. The more of their paths match, the higher `agreement` is. */
interface Claim {
  example: Example;
  annotation: Example;
  agreement: number;
}

/** The annotation whose path matches the image's best. A tie is an error. */
function closest(example: Example, claims: Claim[]) {
  const [best, next] = claims.toSorted((a, b) => b.agreement - a.agreement);
  if (!next || next.agreement < best.agreement) return best?.annotation;
  const [one, other] = [best, next].map(({ annotation }) => annotation.mask ?? annotation.image);
  throw refusal(`${example.image} could have the annotation of ${one} or of ${other}`);
}

const fileOf = (image: unknown) => (typeof image === 'string' ? splitPage(image).file : image);

/** Passes a stack's annotation on to those of its pages that have none of their own. */
async function shareAmong(pages: Example[], stack: Example): Promise<void> {
  if (!isAnnotated(stack)) return;
  const all = new Map((await pagesOfExample(stack)).map((page) => [page.image, page]));
  for (const page of pages) {
    const { boxes, frame, mask } = all.get(page.image) ?? stack;
    if (!isAnnotated(page)) Object.assign(page, { boxes, frame, mask });
  }
}

async function attachFrom(source: string, examples: Example[]): Promise<void> {
  const pages = examples.filter(({ image }) => fileOf(image) !== image);
  const stacks = Array.from(
    Map.groupBy(pages, ({ image }) => fileOf(image) as string),
    ([image, own]) => ({ stack: { image }, own }),
  );
  const find = finderOf([...examples, ...stacks.map(({ stack }) => stack)]);
  const claims: Claim[] = [];
  const imageOf = (file: string) => find({ image: file })?.example.image as string | undefined;
  for await (const annotation of annotationsIn(source, imageOf)) {
    const found = isAnnotated(annotation) && find(annotation);
    if (found) claims.push({ ...found, annotation });
  }
  if (claims.length === 0)
    throw refusal(`Nothing in ${source} annotates these images. ${MASK_NAMING}`);
  for (const [example, all] of Map.groupBy(claims, ({ example }) => example)) {
    const boxed = closest(
      example,
      all.filter(({ annotation }) => annotation.boxes),
    );
    const masked = closest(
      example,
      all.filter(({ annotation }) => annotation.mask),
    );
    if (boxed) example.boxes = [...(example.boxes ?? []), ...(boxed.boxes ?? [])];
    if (boxed) example.frame = boxed.frame;
    if (boxed?.coco) example.coco = boxed.coco;
    if (masked) example.mask = masked.mask;
  }
  for (const { stack, own } of stacks) await shareAmong(own, stack);
}

/** Annotates the images that have a file where its format keeps it. Returns whether any has. */
async function attachSidecars(
  examples: Example[],
  find: (image: string) => Promise<Example | undefined>,
) {
  let isAnyFound = false;
  for (const example of examples) {
    if (typeof example.image !== 'string' || isAnnotated(example)) continue;
    const found = await find(splitPage(example.image).file);
    if (found) Object.assign(example, { boxes: found.boxes, frame: found.frame });
    isAnyFound ||= found !== undefined;
  }
  return isAnyFound;
}

/** Each image's own place says where its labels are, so it need not be in any of the splits. */
async function attachFromDataset(file: string, examples: Example[]): Promise<void> {
  const { labelReaderOf } = await import('./yolo-dataset.js');
  if (await attachSidecars(examples, await labelReaderOf(file))) return;
  throw refusal(`Nothing in ${file} annotates these images. ${LABEL_PLACES}`);
}

async function attachAll(examples: Example[], source?: string): Promise<void> {
  if (source !== undefined) {
    const dataset = parseDatasetName(source);
    return dataset ? attachFromDataset(dataset.file, examples) : attachFrom(source, examples);
  }
  const sidecars = new Sidecars();
  await attachSidecars(examples, (image) => sidecars.readFor(image));
}

/**
 * Gives each image once, with its boxes and mask. An image that a folder and a list both name takes
 * the list's annotation, and a file that is some image's mask is not itself an image.
 */
export async function withAnnotations(listed: Example[], source?: string): Promise<Example[]> {
  const merged = new Map<unknown, Example>();
  for (const example of listed) {
    const known = merged.get(keyOf(example.image));
    if (known && !isAnnotated(example)) continue;
    const [one, other] = [known?.mask, example.mask].map(keyOf);
    if (typeof one === 'string' && typeof other === 'string' && one !== other) {
      throw refusal(
        `${example.image} has two masks, ${known?.mask} and ${example.mask}. Paint them into one`,
      );
    }
    const boxes = known?.boxes ? [...known.boxes, ...(example.boxes ?? [])] : example.boxes;
    merged.set(keyOf(example.image), { ...known, ...example, boxes });
  }

  const inSource = (file: unknown) =>
    source !== undefined && `${keyOf(file)}`.startsWith(path.join(path.resolve(source), path.sep));
  const all = [...merged.values()];
  // Files under `source` are masks, not images, unless `source` holds all the inputs.
  const examples = all.every(({ image }) => inSource(image))
    ? all
    : all.filter(({ image }) => !inSource(image));
  await attachAll(examples, source);
  shareVoidAroundStrokes(examples);

  const masks = new Set(
    examples.map(({ mask }) => keyOf(isFilePart(mask) ? mask.file : fileOf(mask))),
  );
  return examples.filter(({ image, mask }) => mask || !masks.has(keyOf(fileOf(image))));
}
