// What a run computes for each image. It is plain data, so that a checkpoint can hand it to a
// resumed run or to a cluster's workers.

import path from 'node:path';
import { z } from 'zod';
import { range } from '../base/matrix.js';
import { paletteSchema } from '../datasets/annotations/palette.js';
import { numberLabels } from '../formats/tables/output.js';
import { CONTENTS, type NameColumn, type Table } from '../formats/tables/table.js';
import type { Model } from '../model/model.js';

export const requestSchema = z.object({
  /** `encode` asks for features, and `predict` for one of the others. */
  content: z.enum(CONTENTS),
  /** Whether the output needs each whole prediction, beyond its label and probabilities. */
  documents: z.boolean().optional(),
  maps: z.boolean().optional(),
  /** Whether the output is COCO results. */
  coco: z.boolean().optional(),
  threshold: z.number().optional(),
  parts: z.union([z.boolean(), z.object({ x: z.number(), y: z.number() })]).optional(),
  /** Folders, as seen from the run's directory. */
  overlays: z.string().optional(),
  masks: z.string().optional(),
  /** How overlays read the masks of the ground truth. */
  palette: paletteSchema.optional(),
  instances: z.boolean().optional(),
});

export type Request = z.infer<typeof requestSchema>;

/** Such a row grows with its image, and can take megabytes. */
export const holdsMaps = ({ content, documents, maps }: Request) =>
  content !== 'probabilities' && documents === true && maps === true;

/** The command that makes a request. Equal descriptions mean equal rows. */
export function describeRequest(request: Request, directory: string): string {
  const { content, documents, maps, threshold, parts, overlays, masks } = request;
  if (content === 'features') return '`encode`';
  const flags = [
    threshold !== undefined && `--threshold ${threshold}`,
    !maps && '--no-maps',
    parts && (parts === true ? '--parts' : `--parts-at ${parts.x},${parts.y}`),
    overlays !== undefined && `--overlays ${path.resolve(directory, overlays)}`,
    masks !== undefined && `--masks ${path.resolve(directory, masks)}`,
  ];
  const command = `\`${['predict', ...flags.filter(Boolean)].join(' ')}\``;
  if (request.coco) return `${command} for COCO results`;
  if (content === 'detections') return command;
  return `${command} for ${documents ? 'JSON Lines' : 'a format other than JSON Lines'}`;
}

/** The name of each number in a row. */
export function columnsOf(model: Model, { content }: Request): string[] {
  if (content === 'features') return range(model.dimensions).map((column) => `f${column}`);
  return content === 'scores' ? ['score'] : [...model.classes];
}

/** `listed` are the columns that the images' list has beside path and label. */
export function tableFor(model: Model, request: Request, listed: NameColumn[]): Table {
  const { content } = request;
  const table = { model: model.hash, content, columns: columnsOf(model, request) };
  const nameColumns: NameColumn[] = ['path', 'label', ...listed];
  if (content === 'features') return { ...table, encoder: model.encoderHash, nameColumns };
  if (model.inspect().judgesFamiliarity) nameColumns.push('isFamiliar');
  return {
    ...table,
    nameColumns: nameColumns.filter((column) => column !== 'group'),
    classes: [...model.classes],
    labelNumbers: numberLabels(model.classes),
  };
}
