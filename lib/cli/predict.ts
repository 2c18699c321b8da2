import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { type Row, writeDirectly } from '../batch/direct.js';
import { inlineIfTiny } from '../batch/encode.js';
import { numberLabels } from '../batch/output.js';
import { invalid } from '../errors.js';
import { writeAtomically, writing } from '../formats/atomic.js';
import { isJsonLines } from '../formats/tables/index.js';
import { type Example, nameOf } from '../images/example.js';
import { listImages } from '../images/inputs.js';
import type { Streamed } from '../model/calls.js';
import type { Prediction } from '../model/prediction.js';
import { survey, type TableFlags, type TableRun, writeTable } from './tables.js';

interface Flags extends TableFlags {
  overlays?: string;
  parts?: boolean;
  partsAt?: { x: number; y: number };
  threshold?: number;
  maps: boolean;
}

const OVERLAY = '.overlay.png';

/** Gives each image a file of its own, directly in the folder, whatever its name holds. */
function overlayNamer(folder: string) {
  const uses = new Map<string, number>();
  return (name: string) => {
    const stem = path
      .parse(name)
      .name.replace(/[\p{Cc}\\/:*?"<>|~]/gu, '_')
      .slice(0, 60);
    const count = (uses.get(stem.toLowerCase()) ?? 0) + 1;
    uses.set(stem.toLowerCase(), count);
    return path.join(folder, `${stem}${count > 1 ? `~${count}` : ''}${OVERLAY}`);
  };
}

/** Overlays are never inputs, so one cannot replace an input, nor be drawn on in its turn. */
async function* withoutOverlays(inputs: string[], folder?: string): AsyncGenerator<Example> {
  for await (const example of listImages(inputs)) {
    const name = nameOf(example, 0);
    const isOverlay =
      folder !== undefined &&
      name.endsWith(OVERLAY) &&
      path.relative(folder, path.dirname(name)) === '';
    if (!isOverlay) yield example;
  }
}

function predictRows(
  { model, job, inputs }: TableRun,
  { overlays, parts: atBest, partsAt, threshold, maps }: Flags,
) {
  const { signal } = job;
  const parts = partsAt ?? atBest;
  const nameOverlay = overlays === undefined ? undefined : overlayNamer(overlays);
  type Result = Streamed<Example, { prediction: Prediction }>;
  return job.ordered(
    model.predictAll(withoutOverlays(inputs, overlays), { signal, parts, threshold }),
    async (result: Result) => {
      if (result.error) return result;
      const { input, index, prediction } = result;
      const overlay = nameOverlay?.(nameOf(input, index));
      if (overlay)
        await writeAtomically(overlay, await model.overlay(input.image, prediction, { signal }), {
          isDurable: false,
        });
      const { label, probabilities } = prediction;
      const vector = probabilities ? model.classes.map((name) => probabilities[name]) : [];
      const row: Row = {
        vector,
        label,
        document: { ...prediction, ...(!maps && { maps: undefined, layers: undefined }), overlay },
      };
      return { ...result, row };
    },
  );
}

export function run(inputs: string[], flags: Flags): Promise<number> {
  return writeTable(inputs, flags, [], async (given) => {
    const { model, output } = given;
    if (model.task !== 'classify' && model.task !== 'encode' && !isJsonLines(output)) {
      throw invalid('output', 'a .jsonl file or -, for score maps', output);
    }
    const { overlays } = flags;
    if (overlays !== undefined) await writing(overlays, () => mkdir(overlays, { recursive: true }));
    const { total, hasIds } = await survey(inputs);
    const run = { ...inlineIfTiny(given, total), total };
    const columns = [...model.classes];
    const table = {
      model: model.hash,
      content: 'probabilities',
      columns,
      hasIds,
      labelNumbers: numberLabels(columns),
    };
    return writeDirectly({ ...run, table }, predictRows(run, flags));
  });
}
