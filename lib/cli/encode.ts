import { invalid } from '../base/errors.js';
import { writeDirectly } from '../batch/direct.js';
import { encodeToFile, inlineIfTiny, type ShardRunner } from '../batch/encode.js';
import { featureTable } from '../batch/merge.js';
import type { PartOptions } from '../batch/parts.js';
import { listImages } from '../datasets/inputs.js';
import { STDOUT } from '../formats/tables/index.js';
import { filesOf } from '../formats/tables/output.js';
import type { Example } from '../images/example.js';
import { DEFAULT_LIMITS } from '../images/limits.js';
import { survey, type TableFlags, type TableRun, writeTable } from './tables.js';

interface Flags extends TableFlags, PartOptions {
  resume?: boolean;
  restart?: boolean;
  redis?: string;
}

async function encodeToStdout(given: TableRun, examples: AsyncIterable<Example>, isPart: boolean) {
  const { total, hasIds } = await survey(given.inputs);
  const run = { ...inlineIfTiny(given, total), total: isPart ? undefined : total };
  const { model, job } = run;
  async function* rows() {
    for await (const result of model.encodeAll(examples, { signal: job.signal })) {
      yield result.error
        ? result
        : { ...result, row: { vector: result.vector, label: result.input.label } };
    }
  }
  const table = { ...featureTable(model, hasIds), mayBeEmpty: isPart };
  return writeDirectly({ ...run, table }, rows());
}

async function clusterRunner(
  url: string,
  run: TableRun,
  { maxPixels = DEFAULT_LIMITS.maxPixels, maxFileBytes = DEFAULT_LIMITS.maxFileBytes }: Flags,
): Promise<ShardRunner> {
  const { runOnCluster } = await import('../cluster/coordinator.js');
  const cluster = { ...run, url, limits: { maxPixels, maxFileBytes } };
  return (checkpoint, indices) => runOnCluster(cluster, checkpoint, indices);
}

export function run(inputs: string[], flags: Flags): Promise<number> {
  const { output, resume, restart, redis } = flags;
  if (output === STDOUT && (resume || redis !== undefined)) {
    throw invalid('output', 'a file, with --resume or --redis', output);
  }
  const parts = [...(flags.onlyNew ?? []), ...(flags.onlySkipped ?? [])];
  const mayBeEmpty = parts.length > 0;
  const earlierRows = parts.map((part) => filesOf(part).rows);
  return writeTable(inputs, flags, earlierRows, async (run) => {
    run.model.encoder();
    let examples: AsyncIterable<Example> = listImages(inputs);
    if (mayBeEmpty) {
      const { selectPart } = await import('../batch/parts.js');
      examples = selectPart(examples, run.model.hash, flags);
    }
    if (output === STDOUT) return encodeToStdout(run, examples, mayBeEmpty);
    const runShards = redis === undefined ? undefined : await clusterRunner(redis, run, flags);
    return encodeToFile({ ...run, examples, mayBeEmpty, resume, restart, runShards });
  });
}
