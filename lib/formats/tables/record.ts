// The files beside an output, and among them the record of what made it.

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { HyperfeaturesError } from '../../base/errors.js';
import { ROWS_SUFFIX } from '../csv.js';
import { CONTENTS, type Table } from './table.js';

/** The files and the folder that belong to an output. */
export function filesOf(output: string) {
  const stem = output.slice(0, output.length - path.extname(output).length);
  return {
    rows: `${stem}${ROWS_SUFFIX}`,
    errors: `${stem}.errors.csv`,
    record: `${stem}.meta.json`,
    workspace: `${stem}.checkpoint`,
  };
}

const recordSchema = z.looseObject({
  model: z.string(),
  encoder: z.string().optional(),
  /** Older records lack it. */
  content: z.enum(CONTENTS).optional(),
  /** Identifies the rows: tables with one name and different extensions must agree on it. */
  source: z.string(),
  /** What the paths are relative to. */
  directory: z.string(),
  rows: z.int().min(0).optional(),
  dimensions: z.int().min(0).optional(),
  /** The digest of the rows' order. Older records lack it. */
  order: z.string().optional(),
  files: z.array(z.string()),
  labelNumbers: z.record(z.string(), z.number()).optional(),
});

export type OutputRecord = z.infer<typeof recordSchema>;

export async function readRecord(output: string): Promise<OutputRecord | undefined> {
  try {
    return recordSchema.parse(JSON.parse(await readFile(filesOf(output).record, 'utf8')));
  } catch {
    return undefined;
  }
}

/** Without a `content`, the source of predictions is like "probabilities of photos/". */
export const contentOf = ({ content, source }: OutputRecord) =>
  content ?? CONTENTS.find((one) => source.startsWith(`${one} of `)) ?? 'features';

/** The other tables that share an output's side files. It refuses to make those wrong for them. */
export async function checkSiblings(
  output: string,
  { model, content }: Pick<Table, 'model' | 'content'>,
  source: string,
): Promise<string[]> {
  const record = await readRecord(output);
  if (!record) return [];
  const siblings = record.files.filter(
    (name) => name !== path.basename(output) && existsSync(path.join(path.dirname(output), name)),
  );
  const isSameKind = contentOf(record) === content;
  if (siblings.length === 0 || (isSameKind && record.model === model && record.source === source)) {
    return siblings;
  }
  const cause = isSameKind ? 'has other images or another model' : `holds ${contentOf(record)}`;
  throw new HyperfeaturesError(
    'INVALID_OPTION',
    `${filesOf(output).rows} names the rows of ${siblings[0]}, which ${cause}: choose another ` +
      'name for the output',
  );
}

/** The record of an output that has just been written. */
export async function recordOf(
  output: string,
  table: Table,
  siblings: string[],
  facts: Pick<OutputRecord, 'source' | 'directory' | 'order'>,
): Promise<OutputRecord> {
  const { model, encoder, content, columns, labelNumbers } = table;
  const earlier = siblings.length > 0 ? await readRecord(output) : undefined;
  // A sibling from the same list may have skipped other images. The new list does not name its rows.
  const shared = (earlier?.order ?? facts.order) === facts.order ? earlier : undefined;
  return {
    model,
    encoder,
    content,
    ...facts,
    dimensions: columns.length,
    labelNumbers: labelNumbers ? Object.fromEntries(labelNumbers) : shared?.labelNumbers,
    files: [...(shared ? siblings : []), path.basename(output)].sort(),
  };
}
