import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { HyperfeaturesError, invalid } from '../base/errors.js';
import { counted, percent } from '../base/wording.js';
import { checkReadsPictures } from '../features/descriptors/descriptor.js';
import { holdingLock } from '../formats/lock.js';
import { filesOf } from '../formats/tables/record.js';
import { hasImageExtension, hasSidecarExtension, isArchive } from '../images/formats.js';
import { backendOf } from '../model/release.js';
import { type TrainOptions, train } from '../model/train.js';
import type { CrossValidation } from '../scoring/evaluation.js';
import { checkOutputs, checkReport, interruption, type RunFlags } from './common.js';
import { describeEvaluation } from './evaluate.js';
import { withFlags } from './flags.js';
import { ProgressDisplay } from './progress.js';
import { EXIT, table } from './status.js';

interface Flags extends RunFlags, TrainOptions {
  encoder?: string;
  output: string;
  resume?: boolean;
  restart?: boolean;
  json?: boolean;
}

/** Online training keeps its progress beside the model. */
async function checkpointFor({
  output,
  online,
  resume,
  restart,
}: Flags): Promise<string | undefined> {
  if (resume && !online) throw new HyperfeaturesError('INVALID_OPTION', '--resume needs --online');
  if (!online) return undefined;
  const file = `${output}.checkpoint`;
  if (restart) await rm(file, { force: true });
  if (resume || !existsSync(file)) return file;
  const choice = 'Use --resume to go on with it, or --restart to discard it';
  throw new HyperfeaturesError('CHECKPOINT_EXISTS', `${file} holds an unfinished run. ${choice}`);
}

async function trainAndSave(inputs: string[], flags: Flags, display: ProgressDisplay) {
  const { output, quiet, resume, restart, json, ...options } = flags;
  const checkpoint = await checkpointFor(flags);
  const watching = { checkpoint, signal: interruption(), onProgress: display.progress };
  const model = await train(inputs, { ...options, ...watching }).finally(() => display.stop());
  await model.save(output);
  if (checkpoint) await rm(checkpoint, { force: true });
  return model;
}

/** The whole list is in the JSON and the report. */
const MAX_SUSPECTS_SHOWN = 10;

function describeCrossValidation(figures: CrossValidation): string {
  const rows = figures.suspectLabels
    .slice(0, MAX_SUSPECTS_SHOWN)
    .map(({ input, label = '-', predicted = '-', confidence }) => [
      input,
      label,
      predicted,
      percent(confidence),
    ]);
  const suspects =
    rows.length > 0
      ? [table([['likeliest wrong labels', 'label', 'predicted', 'confidence'], ...rows])]
      : [];
  return [describeEvaluation(figures), ...suspects].join('\n\n');
}

/** Refuses, before any training, what cannot be written or would replace a file that is read. */
async function checkFiles(
  inputs: string[],
  { output, encoder, scores, report }: Flags,
): Promise<void> {
  const read = [...inputs, ...(encoder === undefined ? [] : [encoder])];
  await checkOutputs([output], read);
  if (report !== undefined) await checkReport(report, read);
  if (scores === undefined) return;
  const { rows, errors, record } = filesOf(scores);
  await checkOutputs([scores, rows, errors, record], read);
}

export async function run(inputs: string[], flags: Flags): Promise<number> {
  const { output } = flags;
  // A slip such as `-o photos/*.jpg` must not turn a photo or a list into a model.
  if (hasImageExtension(output) || hasSidecarExtension(output) || isArchive(output)) {
    throw invalid('output', 'the name of a model, such as model.safetensors', output);
  }
  if (flags.descriptor)
    checkReadsPictures(flags.descriptor, 'since only the library takes feature maps');
  await checkFiles(inputs, flags);
  const display = new ProgressDisplay(flags.quiet);
  const model = await holdingLock(`${output}.lock`, output, () =>
    trainAndSave(inputs, flags, display),
  );

  const { crossValidation, heldOut } = model;
  if (crossValidation)
    console.log(
      flags.json ? JSON.stringify(crossValidation) : describeCrossValidation(crossValidation),
    );
  for (const { name, error } of model.skipped) display.skipped(name, error.message);
  for (const warning of model.warnings) display.warn(withFlags(warning));
  for (const note of model.notes) display.note(withFlags(note));
  if (heldOut) {
    display.note(
      `On ${counted(heldOut.images, 'held-out image')}: ${model.predictor().describeHeldOut(heldOut, model.inspect())}`,
    );
  }
  const size =
    model.classes.length > 0
      ? `classes ${model.classes.slice(0, 20).join(', ')}`
      : `${counted(model.dimensions, 'number')} an image`;
  display.note(
    `Wrote ${output} in ${process.uptime().toFixed(1)} s (${backendOf(model)}): ${size}`,
  );
  return model.skipped.length > 0 ? EXIT.skipped : EXIT.done;
}
