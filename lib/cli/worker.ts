import { parseOptions } from '../base/options.js';
import { serveCluster } from '../cluster/worker.js';
import { loadShape } from '../model/load.js';
import { interruption, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { EXIT } from './status.js';

export async function run(flags: RunFlags & { redis: string }): Promise<number> {
  const { redis, quiet, ...options } = flags;
  // Only checked: where the worker has no limit of its own, the run's holds, and not the default.
  parseOptions(loadShape, options);
  await serveCluster(redis, options, new ProgressDisplay(quiet), interruption());
  return EXIT.done;
}
