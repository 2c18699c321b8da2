import { invalid } from '../base/errors.js';
import { counted } from '../base/wording.js';
import { isInteractive, type Row, writeDirectly } from '../batch/direct.js';
import { inlineIfTiny } from '../batch/encode.js';
import { listImages } from '../datasets/inputs.js';
import { formatFor } from '../formats/tables/index.js';
import { numberLabels } from '../formats/tables/output.js';
import type { Table } from '../formats/tables/table.js';
import { Overlays } from './overlays.js';
import { EXIT, say } from './status.js';
import { survey, type TableFlags, type TableRun, writeTable } from './tables.js';

interface Flags extends TableFlags {
  overlays?: string;
  parts?: boolean;
  partsAt?: { x: number; y: number };
  threshold?: number;
  maps: boolean;
}

function predictRows(run: TableRun, flags: Flags, overlays?: Overlays) {
  const { model, job, inputs } = run;
  const { parts, partsAt, threshold, maps } = flags;
  const listed = listImages(inputs);
  // A client waits for an answer to every path, even that of an overlay.
  const examples = overlays && !isInteractive(run) ? overlays.excludeFrom(listed) : listed;
  const options = { signal: job.signal, parts: partsAt ?? parts, threshold };
  return job.ordered(model.predictAll(examples, options), async (result) => {
    if (result.error) return result;
    const { input, prediction } = result;
    const { label, probabilities } = prediction;
    const row: Row = {
      vector: probabilities ? model.classes.map((name) => probabilities[name]) : [],
      label,
      document: {
        ...prediction,
        ...(!maps && { maps: undefined, layers: undefined }),
        ...(await overlays?.draw(run, input, prediction)),
      },
    };
    return { ...result, row };
  });
}

function checkHoldsDetections({ output, maps }: Flags): void {
  const { holdsDetections, holdsMaps } = formatFor(output);
  if (maps ? holdsMaps : holdsDetections) return;
  const expected = maps
    ? 'a .jsonl file or -, for score maps, or a .csv file with --no-maps'
    : 'a .csv or .jsonl file, or -, for detections';
  throw invalid('output', expected, output);
}

export async function run(inputs: string[], flags: Flags): Promise<number> {
  const overlays = flags.overlays === undefined ? undefined : new Overlays(flags.overlays);
  const status = await writeTable(inputs, flags, [], async (given) => {
    const { model } = given;
    const detects = model.predictor().content === 'detections';
    if (detects) checkHoldsDetections(flags);
    await overlays?.makeFolder();
    const { total, hasIds } = await survey(inputs);
    const run = { ...inlineIfTiny(given, total), total };
    const columns = [...model.classes];
    const table: Table = {
      model: model.hash,
      content: detects ? 'detections' : 'probabilities',
      columns,
      hasIds,
      labelNumbers: numberLabels(columns),
    };
    return writeDirectly({ ...run, table }, predictRows(run, flags, overlays));
  });
  if (!overlays?.failures) return status;
  say(`Skipped ${counted(overlays.failures, 'overlay')}`);
  return EXIT.skipped;
}
