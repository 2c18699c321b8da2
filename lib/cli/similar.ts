import { similar } from '../search/index.js';
import { interruption, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { EXIT } from './status.js';

interface Flags extends RunFlags {
  in: string;
  model: string;
  top?: number;
}

export async function run(queries: string[], { quiet, ...flags }: Flags): Promise<number> {
  const display = new ProgressDisplay(quiet);
  const options = { ...flags, signal: interruption(), onProgress: display.progress };
  const { results, skipped, warnings } = await similar(queries, options).finally(() =>
    display.stop(),
  );

  for (const result of results) console.log(JSON.stringify(result));
  for (const { name, error } of skipped) display.skipped(name, error.message);
  for (const warning of warnings) display.warn(warning);
  return skipped.length > 0 ? EXIT.skipped : EXIT.done;
}
