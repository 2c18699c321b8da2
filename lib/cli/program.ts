// The commands and their help. Each one's work is in its own file, which loads when it runs.

import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { HyperfeaturesError } from '../errors.js';
import { PRESETS } from '../settings.js';
import { addRunFlags, addSettings, flagOf } from './flags.js';
import { EXIT, say } from './status.js';

const INPUT =
  'an image, a folder (sub-folder names are labels), a glob, a list, or - for paths on stdin';

const examples = (...lines: string[]) =>
  `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

function defineProgram(finish: (status: number) => void): Command {
  const { version, description } = createRequire(import.meta.url)('../../package.json');
  const program = new Command('hyperfeatures')
    .description(description)
    .version(version)
    .exitOverride()
    .showHelpAfterError('(add --help for usage)')
    .addHelpText(
      'after',
      `${examples(
        'hyperfeatures train photos/ -o model.safetensors',
        'hyperfeatures encode photos/ -m model.safetensors -o features.npy',
        'hyperfeatures inspect model.safetensors',
      )}\n\nExit status: 0 done, 1 failed, 2 wrong usage, 3 done with images skipped.`,
    );

  const train = program
    .command('train')
    .description('learn a model from images')
    .argument('<input...>', INPUT)
    .requiredOption('-o, --output <model>', 'the model file to write')
    .option('--preset <name>', `starting settings: ${Object.keys(PRESETS).join(', ')}`)
    .optionsGroup('Settings (in a list, the last value serves every higher level):')
    .addHelpText(
      'after',
      examples(
        'hyperfeatures train photos/ -o model.safetensors',
        'hyperfeatures train list.csv -o bag.safetensors --coder vq --words 1000',
      ),
    )
    .action(async (inputs, flags) => finish(await (await import('./train.js')).run(inputs, flags)));
  addSettings(train);

  program
    .command('encode')
    .description('write a feature vector for each image')
    .argument('<input...>', INPUT)
    .requiredOption('-m, --model <model>', 'the model file')
    .requiredOption('-o, --output <file>', 'OUT.npy; OUT.rows.csv names its rows')
    .addHelpText(
      'after',
      examples(
        'hyperfeatures encode photos/ -m model.safetensors -o features.npy',
        "find . -name '*.jpg' | hyperfeatures encode - -m model.safetensors -o features.npy",
      ),
    )
    .action(async (inputs, flags) =>
      finish(await (await import('./encode.js')).run(inputs, flags)),
    );

  program
    .command('inspect')
    .description("show a model's levels and settings")
    .argument('<model>', 'the model file')
    .option('--json', 'print one JSON object')
    .addHelpText('after', examples('hyperfeatures inspect model.safetensors --json'))
    .action(async (file, flags) => finish(await (await import('./inspect.js')).run(file, flags)));

  for (const command of program.commands) addRunFlags(command);
  return program;
}

/** The library names an option as a program would; a user of the command typed a flag. */
const withFlags = (message: string) =>
  message.replace(/(?<=^Expected (each of )?)[a-z][a-zA-Z]*(?= to be)/, flagOf);

/** Runs the command, and returns its exit status. */
export async function main(argv: string[]): Promise<number> {
  let status: number = EXIT.done;
  try {
    await defineProgram((result) => {
      status = result;
    }).parseAsync(argv);
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    if (!(error instanceof HyperfeaturesError)) throw error;
    const isUsage = error.code === 'INVALID_OPTION';
    say(`error: ${isUsage ? withFlags(error.message) : error.message} [${error.code}]`);
    return isUsage ? EXIT.usage : EXIT.failed;
  }
}
