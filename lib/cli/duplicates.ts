import { counted } from '../base/wording.js';
import { duplicates } from '../search/index.js';
import { checkReport, interruption, type RunFlags } from './common.js';
import { ProgressDisplay } from './progress.js';
import { EXIT } from './status.js';

interface Flags extends RunFlags {
  model?: string;
  report?: string;
  cache?: string | false;
}

export async function run(inputs: string[], { quiet, ...flags }: Flags): Promise<number> {
  if (flags.report !== undefined) await checkReport(flags.report, [...inputs, flags.model ?? '']);
  const display = new ProgressDisplay(quiet);
  const options = { ...flags, signal: interruption(), onProgress: display.progress };
  const { groups, counts, skipped } = await duplicates(inputs, options).finally(() =>
    display.stop(),
  );

  for (const group of groups) console.log(JSON.stringify(group));
  for (const { name, error } of skipped) display.skipped(name, error.message);
  const { images, decoded, blank } = counts;
  const details = `${decoded.toLocaleString('en')} decoded${blank > 0 ? `, ${blank.toLocaleString('en')} blank` : ''}`;
  display.note(
    `Found ${counted(groups.length, 'group')} among ${counted(images, 'image')} (${details})`,
  );
  return skipped.length > 0 ? EXIT.skipped : EXIT.done;
}
