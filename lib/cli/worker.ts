import { serveCluster } from '../cluster/worker.js';
import { modelShape } from '../model/options.js';
import { parseOptions } from '../options.js';
import { interruption, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { EXIT } from './status.js';

export async function run(flags: RunFlags & { redis: string }): Promise<number> {
  const { redis, threads, backend, maxModelBytes } = flags;
  parseOptions(modelShape, { threads, backend });
  await serveCluster(
    redis,
    { threads, backend, maxModelBytes },
    new ProgressDisplay(flags.quiet),
    interruption(),
  );
  return EXIT.done;
}
