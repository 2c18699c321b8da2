// Finds and reads the files that annotate one image each: Pascal VOC's, LabelMe's and YOLO's.

import path from 'node:path';
import { HyperfeaturesError } from '../../base/errors.js';
import { extensionOf } from '../../images/formats.js';
import { isWithin } from '../folders.js';
import type { Annotated } from './fields.js';
import { Listings } from './listings.js';
import { labelFileOf, labelFolderOf, readLabels, type YoloClasses } from './yolo-labels.js';

export const isSidecar = (file: string) => ['xml', 'json', 'txt'].includes(extensionOf(file));

/** Where YOLO's tools name the classes, in order of preference. */
const CLASS_FILES = ['data.yaml', 'data.yml', 'dataset.yaml', 'classes.txt', 'obj.names'];

/** Enough to get from labels/train/batch/ to the data set's own folder. */
const MAX_FOLDERS_UP = 3;

/** Caches the folders that it lists, and the names of YOLO's classes. */
export class Sidecars {
  readonly #listings = new Listings();
  readonly #classes = new Map<string, Promise<YoloClasses | undefined>>();

  /** Reads the first annotation that lies where its format keeps an image's. */
  async readFor(image: string): Promise<Annotated | undefined> {
    const listings = this.#listings;
    const beside = path.dirname(image);
    const apart = listings.find(path.join(beside, '..'), 'Annotations');
    const files = ['xml', 'json'].flatMap((extension) =>
      [beside, apart].map((folder) => folder && listings.sidecarOf(image, folder, extension)),
    );
    for (const file of [...files, labelFileOf(image, listings)]) {
      const annotation = file && (await this.#read(file, image));
      if (annotation) return annotation;
    }
    return undefined;
  }

  /**
   * Reads a file of `folder` that is named after an image. An image without objects has no YOLO
   * file, and must not take that of its namesake in another split.
   */
  async readIn(folder: string, file: string, image: string): Promise<Annotated | undefined> {
    const own = extensionOf(file) === 'txt' && labelFolderOf(image, this.#listings);
    const isOthers = own && isWithin(path.resolve(folder), own) && own !== path.resolve(file, '..');
    return isOthers ? undefined : this.#read(file, image);
  }

  /** Undefined for a file that is no annotation, such as an image's caption or its metadata. */
  async #read(file: string, image: string): Promise<Annotated | undefined> {
    if (extensionOf(file) === 'xml') return (await import('./voc.js')).readVoc(file);
    if (extensionOf(file) === 'json') return (await import('./labelme.js')).readLabelMe(file);
    const folder = path.resolve(file, '..');
    const classes = await this.#classes.getOrInsertComputed(folder, () =>
      this.#classesNear(folder),
    );
    if (classes) return readLabels(file, image, classes);
    if (folder === path.resolve(image, '..')) return undefined;
    const message = `No data.yaml or classes.txt, beside or above ${file}, names its classes`;
    throw new HyperfeaturesError('INVALID_ANNOTATION', message);
  }

  async #classesNear(folder: string): Promise<YoloClasses | undefined> {
    for (let up = 0; up <= MAX_FOLDERS_UP; up++) {
      const above = path.join(folder, '../'.repeat(up));
      const file = CLASS_FILES.map((name) => this.#listings.find(above, name)).find(Boolean);
      if (file) return (await import('./yolo-dataset.js')).readClasses(file);
    }
    return undefined;
  }
}
