import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { HyperfeaturesError } from '../base/errors.js';
import { nameOfBytes } from '../images/names.js';
import { DESCRIPTION, RELEASE } from '../model/release.js';
import { COMMANDS, examples, type Finish } from './commands.js';
import { addRunFlags, withFlags } from './flags.js';
import { EXIT, redacted, say } from './status.js';

const OVERVIEW = `${examples(
  'train photos/ -o model.safetensors',
  'encode photos/ -m model.safetensors -o features.npy',
  'train photos/ -o classifier.safetensors --task classify',
  'predict photo.jpg -m classifier.safetensors',
  'duplicates photos/',
)}

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done with images skipped.`;

function defineProgram(finish: Finish): Command {
  const program = new Command('hyperfeatures')
    .description(DESCRIPTION)
    .version(RELEASE)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(redacted(text)) })
    .showHelpAfterError('(add --help for usage)')
    .addHelpText('after', OVERVIEW);
  for (const define of COMMANDS) define(program, finish);
  for (const command of program.commands) addRunFlags(command);
  return program;
}

/** Node.js replaces the bytes of an argument that is not UTF-8. Linux, which allows such names, keeps them. */
function withExactNames(argv: string[]): string[] {
  if (process.platform !== 'linux' || !argv.some((word) => word.includes('\ufffd'))) return argv;
  const words = readFileSync('/proc/self/cmdline', 'latin1')
    .split('\0')
    .slice(-argv.length - 1, -1);
  return argv.map((word, index) =>
    word.includes('\ufffd') ? nameOfBytes(Buffer.from(words[index], 'latin1')) : word,
  );
}

/** Runs the command, and returns its exit status. */
export async function main(argv: string[]): Promise<number> {
  let status: number = EXIT.done;
  // A reader such as `head` may close the pipe, and has then had all that it wants.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') {
      say(`error: stdout cannot be written: ${error.message} [OUTPUT_FAILED]`);
    }
    process.exit(error.code === 'EPIPE' ? EXIT.done : EXIT.failed);
  });
  // A log that cannot be written is no reason to stop the work.
  process.stderr.on('error', () => {});
  try {
    await defineProgram((result) => {
      status = result;
    }).parseAsync(withExactNames(argv));
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    if (!(error instanceof HyperfeaturesError)) throw error;
    const isUsage = error.code === 'INVALID_OPTION';
    const namesOptions = isUsage || error.code === 'INVALID_LABELS';
    say(`error: ${namesOptions ? withFlags(error.message) : error.message} [${error.code}]`);
    return isUsage ? EXIT.usage : EXIT.failed;
  }
}
