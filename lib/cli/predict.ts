import { HyperfeaturesError, invalid } from '../base/errors.js';
import type { Request } from '../batch/request.js';
import { readPalette } from '../datasets/annotations/palette.js';
import { checkHoldsVectors, formatFor } from '../formats/tables/index.js';
import type { Model } from '../model/model.js';
import { checkFitsTask } from '../model/tasks.js';
import { type TableFlags, writeTable } from './tables.js';

interface Flags extends TableFlags {
  overlays?: string;
  masks?: string;
  parts?: boolean;
  partsAt?: { x: number; y: number };
  threshold?: number;
  palette?: string;
  instances?: boolean;
  maps: boolean;
}

/** The palette is read here, since a cluster's workers get only the request. */
async function maskOptionsOf({ palette, instances, overlays }: Flags) {
  if (overlays === undefined && (palette ?? instances) !== undefined)
    throw new HyperfeaturesError('INVALID_OPTION', '--palette and --instances are for --overlays');
  return { palette: palette === undefined ? undefined : await readPalette(palette), instances };
}

function requestFor(model: Model, flags: Flags): Request {
  const { output, threshold, parts, partsAt, overlays, masks } = flags;
  const { content, hasMaps = true } = model.predictor();
  if (masks !== undefined && content === 'probabilities') {
    throw new HyperfeaturesError(
      'WRONG_TASK',
      `--masks needs score maps, which a ${model.task} model does not give`,
    );
  }
  if (content === 'probabilities') checkHoldsVectors(output);
  const { holdsDetections, holdsDocuments = false, isCoco: coco } = formatFor(output);
  const maps = flags.maps && !coco;
  const writesMaps = maps && hasMaps;
  if (content === 'detections' && !(writesMaps ? holdsDocuments : holdsDetections)) {
    const expected = writesMaps
      ? 'a .jsonl file or -, for score maps, a .json file for COCO results, or a .csv file with --no-maps'
      : 'a .csv, .json or .jsonl file, or -, for detections';
    throw invalid('output', expected, output);
  }
  const documents = coco || holdsDocuments || content === 'detections';
  return { content, documents, coco, maps, threshold, parts: partsAt ?? parts, overlays, masks };
}

export async function run(inputs: string[], flags: Flags): Promise<number> {
  const { annotations, palette, instances } = flags;
  const maskOptions = await maskOptionsOf(flags);
  return writeTable(inputs, flags, (model) => {
    const request = requestFor(model, flags);
    checkFitsTask(model.task, { annotations, palette, instances });
    return { ...request, ...maskOptions };
  });
}
