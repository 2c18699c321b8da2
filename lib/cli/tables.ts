// The work of `encode` and `predict`, which differ only in their request.

import { HyperfeaturesError } from '../base/errors.js';
import { integer, parseOptions } from '../base/options.js';
import { counted } from '../base/wording.js';
import { runDirectly } from '../batch/direct.js';
import { Drawings, nameOfDrawings } from '../batch/drawings.js';
import { isInteractive, type RunCounts } from '../batch/outcomes.js';
import type { PartOptions } from '../batch/parts.js';
import type { Request } from '../batch/request.js';
import { runResumably, type ShardRunner } from '../batch/resumable.js';
import { checkRequest } from '../batch/rows.js';
import type { BatchRun } from '../batch/run.js';
import { annotatedExamples } from '../datasets/examples.js';
import { listImages } from '../datasets/inputs.js';
import { formatFor, STDOUT } from '../formats/tables/index.js';
import { filesOf } from '../formats/tables/record.js';

import { DEFAULT_LIMITS } from '../images/limits.js';
import type { Model } from '../model/model.js';
import { backendOf } from '../model/release.js';
import { Job } from '../runtime/job.js';
import { checkOutputs, interruption, openModel, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { EXIT, say } from './status.js';

export interface TableFlags extends RunFlags, PartOptions {
  model: string;
  output: string;
  maxErrors?: number;
  resume?: boolean;
  restart?: boolean;
  redis?: string;
  annotations?: string;
}

const limitShape = { maxErrors: integer(0, Number.MAX_SAFE_INTEGER).optional() };

const partsOf = ({ onlyNew = [], onlySkipped = [] }: TableFlags) => [...onlyNew, ...onlySkipped];

async function checkOutput(inputs: string[], flags: TableFlags): Promise<void> {
  const { output, resume, redis } = flags;
  formatFor(output);
  if (output !== STDOUT) {
    const { rows, errors, record } = filesOf(output);
    const earlierRows = partsOf(flags).map((part) => filesOf(part).rows);
    const read = [...inputs, flags.model, flags.annotations ?? [], ...earlierRows].flat();
    await checkOutputs([output, rows, errors, record], read);
  } else if (resume || redis !== undefined) {
    throw new HyperfeaturesError('INVALID_OPTION', '--resume and --redis need a file as --output');
  }
}

/** Annotations are matched to images by name, so these are all listed first. */
async function* annotated({ job, inputs }: Pick<BatchRun, 'job' | 'inputs'>, flags: TableFlags) {
  yield* await job.abortable(annotatedExamples(inputs, flags));
}

async function examplesFor(run: Omit<BatchRun, 'examples'>, flags: TableFlags) {
  const drawings = new Drawings(run.request, '.');
  await drawings.makeFolders();
  const listed = flags.annotations === undefined ? listImages(run.inputs) : annotated(run, flags);
  // A client waits for an answer to every path, even that of an overlay.
  const examples = isInteractive(run) ? listed : drawings.excludeFrom(listed);
  if (!run.mayBeEmpty) return examples;
  const { selectPart } = await import('../batch/parts.js');
  return selectPart(examples, run, flags);
}

async function clusterRunner(url: string, run: BatchRun, flags: RunFlags): Promise<ShardRunner> {
  const { maxPixels = DEFAULT_LIMITS.maxPixels, maxFileBytes = DEFAULT_LIMITS.maxFileBytes } =
    flags;
  const { runOnCluster } = await import('../cluster/coordinator.js');
  const cluster = { ...run, url, limits: { maxPixels, maxFileBytes } };
  return (checkpoint, indices) => runOnCluster(cluster, checkpoint, indices);
}

async function execute(run: BatchRun, flags: TableFlags): Promise<RunCounts> {
  if (run.output === STDOUT) return runDirectly(run);
  const { resume, restart, redis } = flags;
  const runShards = redis === undefined ? undefined : await clusterRunner(redis, run, flags);
  return runResumably({ ...run, resume, restart, runShards });
}

/** Says how the run went, and returns its exit status. */
function summarise({ model, output, watcher, request }: BatchRun, counts: RunCounts): number {
  const { rows, unfamiliar, skipped, skippedDrawings } = counts;
  const see = (side: 'rows' | 'errors') =>
    output === STDOUT ? '' : `: see ${filesOf(output)[side]}`;
  if (output !== STDOUT) {
    const time = `${process.uptime().toFixed(1)} s`;
    watcher.note(`Wrote ${output}: ${counted(rows, 'image')} in ${time} (${backendOf(model)})`);
  }
  if (unfamiliar) {
    const share = `${unfamiliar.toLocaleString('en')} of ${counted(rows, 'image')}`;
    watcher.warn(`${share} ${unfamiliar === 1 ? 'is' : 'are'} unfamiliar${see('rows')}`);
  }
  if (skipped > 0) say(`Skipped ${counted(skipped, 'image')}${see('errors')}`);
  if (skippedDrawings > 0) say(`Skipped ${counted(skippedDrawings, nameOfDrawings(request))}`);
  return skipped + skippedDrawings > 0 ? EXIT.skipped : EXIT.done;
}

export async function writeTable(
  inputs: string[],
  flags: TableFlags,
  requestFor: (model: Model) => Request,
): Promise<number> {
  const { output, threads, backend } = flags;
  const { maxErrors } = parseOptions(limitShape, { maxErrors: flags.maxErrors });
  await checkOutput(inputs, flags);
  const model = await openModel(flags.model, flags);
  const job = Job.start({ threads, backend, signal: interruption() });
  const request = requestFor(model);
  await checkRequest({ model, job }, request);

  const watcher = new ProgressDisplay(flags.quiet || (output === STDOUT && process.stdout.isTTY));
  const mayBeEmpty = partsOf(flags).length > 0;
  const plan = { model, job, watcher, request, inputs, mayBeEmpty, output, maxErrors };
  const run = { ...plan, examples: await examplesFor(plan, flags) };
  return summarise(run, await execute(run, flags).finally(() => watcher.stop()));
}
