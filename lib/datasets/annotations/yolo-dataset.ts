// A YOLO data set: the data.yaml or classes.txt that names its classes, and the images of its splits.

import { createReadStream, existsSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { HyperfeaturesError } from '../../base/errors.js';
import { range } from '../../base/matrix.js';
import { onDisk, statOf } from '../../images/names.js';
import { walkFolder } from '../folders.js';
import { readLines } from '../lines.js';
import { resolveFrom } from '../lists.js';
import { type DatasetName, parseDatasetName, SPLITS, type Split } from '../splits.js';
import { type Annotated, annotated, label } from './fields.js';
import { Listings } from './listings.js';
import { linesOf, readAs } from './text.js';
import { labelFileOf, readLabels, type YoloClasses } from './yolo-labels.js';

const ALIASES = new Map([
  ['valid', 'val'],
  ['validation', 'val'],
]);

/** Lowers the case of the keys, and drops those that have no value. */
function tidied(fields: Record<string, unknown>) {
  const isNull = (value: unknown) => typeof value !== 'object' && /^(|~|null)$/i.test(`${value}`);
  const entries = Object.entries(fields).filter(([, value]) => value !== null && !isNull(value));
  return Object.fromEntries(
    entries.map(([key, value]) => [ALIASES.get(key.toLowerCase()) ?? key.toLowerCase(), value]),
  );
}

const paths = z.union(
  [z.string().transform((one) => [one]), z.array(z.string())],
  'expected a path or a list of them',
);

const whole = z.string().regex(/^\d{1,6}$/, 'expected a whole number');

const descriptionSchema = z
  .record(z.string(), z.unknown(), 'expected keys such as names and train')
  .transform(tidied)
  .pipe(
    z.object({
      path: z.string().default('.'),
      train: paths.default([]),
      val: paths.default([]),
      test: paths.default([]),
      names: z
        .union(
          [z.array(label), z.record(whole, label)],
          'expected a list of names, or a name for each number',
        )
        .optional(),
      nc: whole.transform(Number).optional(),
      kpt_shape: z.unknown().optional(),
    }),
  );

const numbered = (names: string[] | Record<string, string>) =>
  new Map(Object.entries(names).map(([index, name]) => [Number(index), name]));

/** YAML forbids the tabs and no-break spaces that editors and web pages leave in place of spaces. */
function parseYaml(content: string): unknown {
  const spaced = content.replace(/\r\n?/g, '\n').replaceAll('\t', '  ').replaceAll('\u00a0', ' ');
  // In the failsafe schema every value is text, so that a class called 007 keeps its name.
  return parse(spaced, { schema: 'failsafe', logLevel: 'error' });
}

function readDescription(file: string) {
  return readAs(file, "a YOLO data set's description", (content) => {
    const {
      names: written,
      nc,
      kpt_shape: keypoints,
      ...places
    } = descriptionSchema.parse(parseYaml(content));
    const names = numbered(written ?? range(nc ?? 0).map(String));
    if (names.size === 0) throw new Error('it has no names of classes');
    if (names.size !== (nc ?? names.size))
      throw new Error(`nc is ${nc}, and it has ${names.size} names`);
    return { ...places, classes: { file, names, hasKeypoints: keypoints !== undefined } };
  });
}

/** From a data.yaml, or from a file with one name on each line. */
export async function readClasses(file: string): Promise<YoloClasses> {
  if (parseDatasetName(file)) return (await readDescription(file)).classes;
  const names = await readAs(file, 'a list of classes', (content) =>
    z.array(label).parse(linesOf(content).filter(Boolean)),
  );
  return { file, names: numbered(names) };
}

function labelReaderFor(classes: YoloClasses) {
  const listings = new Listings();
  return async (image: string) => {
    const file = labelFileOf(image, listings);
    return file === undefined ? undefined : readLabels(file, image, classes);
  };
}

/** Returns a function that reads an image's label file, if it has one. */
export const labelReaderOf = async (file: string) => labelReaderFor(await readClasses(file));

/**
 * A data set's paths are often those of the machine that made it, and Roboflow's start with a `../`
 * too many. So a path that leads nowhere loses its first parts, until a folder and a name are left.
 */
function locate(written: string, roots: string[]): string | undefined {
  const parts = written.split(/[\\/]/).filter((part, at) => part !== '' || at === 0);
  for (let start = 0; start < parts.length; start++) {
    if (start > 0 && start === parts.length - 1 && parts[start - 1] !== '..') break;
    const places = roots.map((root) => resolveFrom(root, parts.slice(start).join('/')));
    const found = places.find((place) => existsSync(onDisk(place)));
    if (found) return found;
  }
  return undefined;
}

/** The images in a folder or in a list of paths. */
async function* imagesAt(place: string, roots: string[]): AsyncGenerator<string> {
  if ((await statOf(place))?.isDirectory()) {
    for await (const { image } of walkFolder(place)) if (typeof image === 'string') yield image;
    return;
  }
  const folder = path.dirname(place);
  for await (const line of readLines(createReadStream(onDisk(place)), place)) {
    yield locate(line.trim(), [folder, ...roots]) ?? resolveFrom(folder, line.trim());
  }
}

/** The folders and lists of a split, or of every split that is there. */
function placesOf({ file, split }: DatasetName, splits: Record<Split, string[]>, roots: string[]) {
  const refusal = (message: string) => new HyperfeaturesError('INPUT_NOT_FOUND', message);
  const chosen = split === 'val' && splits.val.length === 0 ? 'test' : split;
  const written = (chosen ? [chosen] : SPLITS).flatMap((one) => splits[one]);
  if (written.length === 0) throw refusal(`${file} has no ${split ?? 'train, val or test'} split`);
  // Roboflow names all three splits, even those that it did not export.
  const isThere = (one: Split) => splits[one].some((entry) => locate(entry, roots));
  const present = chosen ? [] : SPLITS.filter(isThere).flatMap((one) => splits[one]);
  return (present.length > 0 ? present : written).map((entry) => {
    const place = locate(entry, roots);
    if (place) return place;
    const searched = [...new Set(roots.map((root) => path.resolve(root)))].join(' or ');
    throw refusal(`${file} names ${entry}, which was not found from ${searched}`);
  });
}

/** Each image once, though two splits may name the same folder. */
export async function* readDataset(name: DatasetName): AsyncGenerator<Annotated> {
  const { classes, path: root, ...splits } = await readDescription(name.file);
  const folder = path.dirname(name.file);
  const roots = [resolveFrom(folder, root), folder];
  const labelsOf = labelReaderFor(classes);
  const listed = new Set<string>();
  for (const place of placesOf(name, splits, roots)) {
    for await (const image of imagesAt(place, roots)) {
      if (listed.has(image)) continue;
      listed.add(image);
      yield (await labelsOf(image)) ?? annotated(image, []);
    }
  }
}
