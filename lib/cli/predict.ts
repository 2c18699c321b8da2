import { HyperfeaturesError, invalid } from '../base/errors.js';
import type { Request } from '../batch/request.js';
import { formatFor } from '../formats/tables/index.js';
import type { Model } from '../model/model.js';
import { type TableFlags, writeTable } from './tables.js';

interface Flags extends TableFlags {
  overlays?: string;
  masks?: string;
  parts?: boolean;
  partsAt?: { x: number; y: number };
  threshold?: number;
  maps: boolean;
}

function requestFor(model: Model, flags: Flags): Request {
  const { output, maps, threshold, parts, partsAt, overlays, masks } = flags;
  const { content } = model.predictor();
  if (masks !== undefined && content === 'probabilities') {
    throw new HyperfeaturesError(
      'WRONG_TASK',
      `--masks needs score maps, which a ${model.task} model does not give`,
    );
  }
  const { holdsDetections, holdsDocuments = false } = formatFor(output);
  if (content === 'detections' && !(maps ? holdsDocuments : holdsDetections)) {
    const expected = maps
      ? 'a .jsonl file or -, for score maps, or a .csv file with --no-maps'
      : 'a .csv or .jsonl file, or -, for detections';
    throw invalid('output', expected, output);
  }
  const documents = holdsDocuments || content === 'detections';
  return { content, documents, maps, threshold, parts: partsAt ?? parts, overlays, masks };
}

export const run = (inputs: string[], flags: Flags) =>
  writeTable(inputs, flags, (model) => requestFor(model, flags));
