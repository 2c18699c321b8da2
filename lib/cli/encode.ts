import { writeDirectly } from '../batch/direct.js';
import { encodeToFile, featureTable, type ShardRunner } from '../batch/encode.js';
import { filesOf } from '../batch/output.js';
import { type PartOptions, selectPart } from '../batch/parts.js';
import { invalid } from '../errors.js';
import { STDOUT } from '../formats/tables/index.js';
import type { Example } from '../images/example.js';
import { listImages } from '../images/inputs.js';
import { survey, type TableFlags, type TableRun, writeTable } from './tables.js';

interface Flags extends TableFlags, PartOptions {
  resume?: boolean;
  restart?: boolean;
  redis?: string;
}

async function encodeToStdout(run: TableRun, examples: AsyncIterable<Example>) {
  const { model, job, inputs } = run;
  const { total, hasIds } = await survey(inputs);
  async function* rows() {
    for await (const result of model.encodeAll(examples, { signal: job.signal })) {
      yield result.error
        ? result
        : { ...result, row: { vector: result.vector, label: result.input.label } };
    }
  }
  return writeDirectly({ ...run, total, table: featureTable(model, hasIds) }, rows());
}

async function clusterRunner(
  url: string,
  run: TableRun,
  { maxPixels, maxFileBytes }: Flags,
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
  return writeTable(
    inputs,
    flags,
    parts.map((part) => filesOf(part).rows),
    async (run) => {
      const mayBeEmpty = parts.length > 0;
      const examples = mayBeEmpty
        ? selectPart(listImages(inputs), run.model.hash, flags)
        : listImages(inputs);
      if (output === STDOUT) return encodeToStdout(run, examples);
      const runShards = redis === undefined ? undefined : await clusterRunner(redis, run, flags);
      return encodeToFile({ ...run, examples, mayBeEmpty, resume, restart, runShards });
    },
  );
}
