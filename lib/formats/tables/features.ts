// Reads an earlier output of `encode`: the vectors from its main file, and their names from the list
// of its rows. The user may have edited that list, so every sign of a wrong pairing is an error.

import path from 'node:path';
import { coded, HyperfeaturesError } from '../../base/errors.js';
import { extensionOf } from '../../images/formats.js';
import { statOf } from '../../images/names.js';
import { readTable } from '../csv-reader.js';
import { allFrom } from '../tensors.js';
import { findFormat, type TableFormat } from './index.js';
import { contentOf, filesOf, type OutputRecord, readRecord } from './record.js';
import { RowOrder } from './row-order.js';
import type { RowName, StoredRow } from './table.js';

export interface FeatureRow {
  /** Absolute. */
  path: string;
  label?: string;
  id?: string;
  group?: string;
  /** The row's own, so it may be kept. */
  vector: Float32Array;
}

export interface StoredFeatures {
  model: string;
  encoder?: string;
  dimensions: number;
  /** Each call reads the files again. */
  rows(): AsyncGenerator<FeatureRow>;
}

interface Output {
  file: string;
  format: TableFormat;
  record: OutputRecord & { rows: number; dimensions: number };
}

const COLUMNS = { path: ['path'], label: ['label'], id: ['id'], group: ['group'] };

async function* namesOf(file: string): AsyncGenerator<Omit<FeatureRow, 'vector'>> {
  for await (const row of readTable(filesOf(file).rows, COLUMNS, 'path')) {
    const path = row.text('path');
    if (path === undefined) throw row.error('the path is empty');
    const label = row.text('label')?.normalize();
    yield { path, label, id: row.text('id'), group: row.text('group') };
  }
}

const listError = (file: string, cause: string) =>
  new HyperfeaturesError(
    'INVALID_LIST',
    `${filesOf(file).rows} ${cause}. Its lines name the rows of ${file} by position: restore ` +
      'them, or encode again',
  );

/** Checks the whole list before any row is used. Returns what its paths are relative to. */
async function checkNames({ file, record }: Output): Promise<string> {
  const order = new RowOrder();
  let count = 0;
  let relative: string | undefined;
  for await (const name of namesOf(file)) {
    order.add(name.path);
    count++;
    if (!path.isAbsolute(name.path)) relative ??= name.path;
  }
  if (count !== record.rows) throw listError(file, `names ${count} images, and not ${record.rows}`);
  if (record.order !== undefined && record.order !== order.digest()) {
    throw listError(file, 'has been sorted, or has other paths');
  }
  // An older list may give its paths as the input did, wherever the output went.
  const isAsGiven =
    record.order === undefined &&
    relative &&
    (await statOf(path.resolve(record.directory, relative)));
  return path.resolve(isAsGiven ? record.directory : path.dirname(file));
}

async function* storedRows({ file, format, record }: Output): AsyncGenerator<StoredRow> {
  const { read } = await format.load();
  let count = 0;
  try {
    for await (const row of read(file, record)) {
      const { vector, model = record.model } = row;
      if (++count > record.rows) throw new Error(`it has more than ${record.rows} rows`);
      if (model !== record.model) throw new Error('it comes from another model');
      if (vector.length !== record.dimensions) {
        throw new Error(`row ${count} has ${vector.length} numbers, and not ${record.dimensions}`);
      }
      if (!allFrom(vector, -Number.MAX_VALUE)) {
        throw new Error(`row ${count} holds something other than a finite number`);
      }
      yield row;
    }
    if (count < record.rows) throw new Error(`it has ${count} rows, and not ${record.rows}`);
  } catch (error) {
    throw coded('INVALID_DATA', `${file} is not as ${filesOf(file).record} describes it`, error);
  }
}

/** Where the main file has names of its own, they must be those of the list. */
function checkPair({ file, record }: Output, name: RowName, stored: StoredRow, row: number): void {
  const { path: given = name.path, label = name.label ?? '' } = stored;
  const isSamePath =
    name.path === given ||
    name.path === path.resolve(record.directory, given) ||
    // The digest has vouched for the list's order, so its folders may have moved.
    (record.order !== undefined && path.win32.basename(name.path) === path.win32.basename(given));
  if (isSamePath && label.normalize() === (name.label ?? '')) return;
  const shown = (path: string, label?: string) => (label ? `${path} (${label})` : path);
  throw new HyperfeaturesError(
    'INVALID_LIST',
    `Row ${row} is ${shown(given, stored.label)} in ${file}, and ${shown(name.path, name.label)} ` +
      `in ${filesOf(file).rows}. Restore the file that was edited, and give any new labels in a ` +
      'list of the images',
  );
}

async function* rowsOf(output: Output, folder: string): AsyncGenerator<FeatureRow> {
  const names = namesOf(output.file);
  let row = 0;
  try {
    for await (const stored of storedRows(output)) {
      const { value: name, done } = await names.next();
      if (done) throw listError(output.file, 'changed while it was being read');
      checkPair(output, name, stored, ++row);
      yield { ...name, path: path.resolve(folder, name.path), vector: stored.vector };
    }
  } finally {
    await names.return(undefined);
  }
}

const missing = (file: string, side: string, cause: string) =>
  new HyperfeaturesError(
    'INPUT_NOT_FOUND',
    `${side} ${cause}, and the features in ${file} need it: keep the files of an output together`,
  );

/** Undefined for anything that may be an input of images: a .csv of predictions is a list. */
export async function openFeatures(file: string): Promise<StoredFeatures | undefined> {
  const format = findFormat(file);
  if (!format || !(await statOf(file))?.isFile()) return undefined;
  const mayBeList = extensionOf(file) === 'csv';
  const sides = filesOf(file);
  const record = await readRecord(file);
  if (!record?.files.includes(path.basename(file))) {
    if (mayBeList) return undefined;
    throw missing(
      file,
      sides.record,
      record ? 'is that of another output' : 'is missing or damaged',
    );
  }
  if (contentOf(record) !== 'features') {
    if (mayBeList) return undefined;
    const message = `${file} holds ${contentOf(record)}, and not features: give an output of encode`;
    throw new HyperfeaturesError('INVALID_DATA', message);
  }
  const { model, encoder, rows, dimensions } = record;
  if (rows === undefined || !dimensions) throw missing(file, sides.record, 'is damaged');
  if (!(await statOf(sides.rows))) throw missing(file, sides.rows, 'is missing');

  const output = { file, format, record: { ...record, rows, dimensions } };
  const folder = await checkNames(output);
  return { model, encoder, dimensions, rows: () => rowsOf(output, folder) };
}
