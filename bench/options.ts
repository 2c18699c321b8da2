// The benchmark's command line.

import { Command, InvalidArgumentError } from 'commander';
import { CASES } from './cases/index.ts';

export interface Options {
  sweep?: boolean;
  simd?: string;
  fallback: boolean;
  peers: boolean;
  repeats: number;
  images?: string;
  matrix?: string;
  json?: string;
  chart?: string;
}

function positiveInteger(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Expected a positive integer.');
}

/** The options, and the cases that they choose. */
export function parseCommandLine() {
  const known = `The cases are: ${[...new Set(CASES.map(({ name }) => name))].join(', ')}`;
  const command = new Command('npm run bench --')
    .description('Times the native backend beside the fallback and other libraries, on one thread.')
    .argument('[names...]', 'run only the cases whose name contains one of these')
    .option('--sweep', 'add small and large images, codebooks and dimensions')
    .option('--simd <target>', 'hold the native backend to one instruction set, such as sse2')
    .option('--no-fallback', 'leave out the TypeScript backend')
    .option('--no-peers', 'leave out the other libraries')
    .option('--repeats <count>', 'the most samples of each contender', positiveInteger, 7)
    .option(
      '--images <folder>',
      'use these images (default: VOC 2005 in HYPERFEATURES_DATA, or generated)',
    )
    .option('--matrix <file.npy>', "cluster these rows (default: the images' SIFT descriptors)")
    .option('--json <file>', 'write every sample, and a description of the machine')
    .option('--chart <file.svg>', 'draw the speed-up over the best peer')
    .addHelpText('after', `\n${known}`)
    .parse();

  const options = command.opts<Options>();
  const filters = command.args;
  for (const filter of filters) {
    if (CASES.some(({ name }) => name.includes(filter))) continue;
    command.error(`No case is named like "${filter}". ${known}`, { exitCode: 2 });
  }
  const cases = CASES.filter(({ tier }) => options.sweep || tier === 'headline').filter(
    ({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)),
  );
  return { options, cases };
}
