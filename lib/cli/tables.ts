// What `encode` and `predict` share.

import { integer, parseOptions } from '../base/options.js';
import { counted } from '../base/wording.js';
import { listImages } from '../datasets/inputs.js';
import { formatFor, STDOUT } from '../formats/tables/index.js';
import { type Counts, filesOf } from '../formats/tables/output.js';
import type { Model } from '../model/model.js';
import { backendOf } from '../model/release.js';
import { Job } from '../runtime/job.js';
import { checkOutputs, interruption, openModel, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { EXIT, say } from './status.js';

export interface TableFlags extends RunFlags {
  model: string;
  output: string;
  maxErrors?: number;
}

const limitShape = { maxErrors: integer(0, Number.MAX_SAFE_INTEGER).optional() };

export interface TableRun {
  model: Model;
  job: Job;
  watcher: ProgressDisplay;
  inputs: string[];
  output: string;
  maxErrors?: number;
}

/** Checks the output, runs `write`, and reports on it. `others` are further files that it reads. */
export async function writeTable(
  inputs: string[],
  flags: TableFlags,
  others: string[],
  write: (run: TableRun) => Promise<Counts>,
): Promise<number> {
  const { output, threads, backend } = flags;
  const { maxErrors } = parseOptions(limitShape, { maxErrors: flags.maxErrors });
  formatFor(output);
  const { rows, errors, record } = filesOf(output);
  if (output !== STDOUT) {
    await checkOutputs([output, rows, errors, record], [...inputs, flags.model, ...others]);
  }
  const model = await openModel(flags.model, flags);
  const job = Job.start({ threads, backend, signal: interruption() });
  const watcher = new ProgressDisplay(flags.quiet || (output === STDOUT && process.stdout.isTTY));
  const counts = await write({ model, job, watcher, inputs, output, maxErrors }).finally(() =>
    watcher.stop(),
  );

  if (output !== STDOUT) {
    const time = `${process.uptime().toFixed(1)} s`;
    watcher.note(
      `Wrote ${output}: ${counted(counts.rows, 'image')} in ${time} (${backendOf(model)})`,
    );
  }
  if (counts.skipped === 0) return EXIT.done;
  say(`Skipped ${counted(counts.skipped, 'image')}${output === STDOUT ? '' : `: see ${errors}`}`);
  return EXIT.skipped;
}

/** Counting a list takes a pass of its own, which is worth it only for a list this short. */
const MAX_COUNTED = 100_000;

/** Looks ahead at inputs that can be read twice. */
export async function survey(inputs: string[]): Promise<{ total?: number; hasIds: boolean }> {
  let [total, hasIds] = [0, false];
  if (inputs.some((input) => input === '-' || /\.(tar|gz|tgz)$/i.test(input))) return { hasIds };
  for await (const { id } of listImages(inputs)) {
    hasIds ||= id !== undefined;
    if (++total > MAX_COUNTED) return { hasIds };
  }
  return { total, hasIds };
}
