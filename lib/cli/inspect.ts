import type { ModelSummary } from '../summary.js';
import { backendOf, openModel, type RunFlags } from './common.js';
import { flagOf } from './flags.js';
import { EXIT, table } from './status.js';

function describe(summary: ModelSummary, backend: string): string {
  const facts = [
    ['task', summary.task],
    ['preset', summary.preset],
    ['dimensions', summary.dimensions],
    ['format', summary.formatVersion],
    ['hash', summary.hash],
    ['runs here on', backend],
  ];
  const levels = summary.levels.map(({ descriptor, level, coder, inputs, words, columns }) => {
    return [descriptor, level, coder, inputs, words, columns.join(':')];
  });
  const settings = Object.entries(summary.settings).map(([name, value]) => [
    flagOf(name),
    `${value}`,
  ]);
  const heading = ['descriptor', 'level', 'coder', 'inputs', 'words', 'columns'];
  return [facts, [heading, ...levels], settings].map(table).join('\n\n');
}

export async function run(file: string, flags: RunFlags & { json?: boolean }): Promise<number> {
  const model = await openModel(file, flags);
  const summary = model.inspect();
  console.log(flags.json ? JSON.stringify(summary) : describe(summary, backendOf(model)));
  return EXIT.done;
}
