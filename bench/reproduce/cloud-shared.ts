// What the scripts on cloud features have in common.

import { pathToFileURL } from 'node:url';
import { Command } from 'commander';

export interface ReproduceOptions {
  /** The folder that holds the data sets. */
  data: string;
  /** Figures are means over these. */
  seeds: number[];
}

export function table(header: string[], rows: (string | number)[][]): string {
  const lines = [header, header.map(() => '---'), ...rows];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

type Part = (options: ReproduceOptions) => Promise<string>;

/** If `module` is the script being run, prints the part that its command line names. */
export async function runAlone(module: string, parts: Record<string, Part>): Promise<void> {
  if (module !== pathToFileURL(process.argv[1]).href) return;
  const names = Object.keys(parts);
  const command = new Command()
    .argument('[part]', names.join(', '), names[0])
    .option('--data <folder>', 'the data sets', process.env.HYPERFEATURES_DATA)
    .option('--seeds <list>', 'the seeds to average over', '0')
    .parse();
  const [name] = command.processedArgs;
  const { data, seeds } = command.opts<{ data?: string; seeds: string }>();
  if (!names.includes(name)) command.error(`The parts are: ${names.join(', ')}`);
  if (!data) return command.error('Give --data, or set HYPERFEATURES_DATA.');
  console.log(await parts[name]({ data, seeds: seeds.split(',').map(Number) }));
}
