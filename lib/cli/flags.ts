// Flags only turn text into values. The library checks them, so both interfaces agree.

import { type Command, Option } from 'commander';
import { PRESETS } from '../presets.js';
import { type Settings, settingsShape } from '../settings.js';

export const flagOf = (name: string) =>
  `--${name.replace(/[A-Z]/g, (big) => `-${big.toLowerCase()}`)}`;

/** A number where the text is one; otherwise the text, for the library to judge. */
export const numeric = (text: string) =>
  /^\s*[+-]?[\d.]+(e[+-]?\d+)?\s*$/i.test(text) && !Number.isNaN(Number(text))
    ? Number(text)
    : text;

const numberOrWord = (text: string) => numeric(text.trim().toLowerCase());

/** Adds a flag for each setting of training. */
export function addSettings(command: Command): Command {
  for (const [name, schema] of Object.entries(settingsShape)) {
    const usual = PRESETS.default[name as keyof Settings];
    const flag = flagOf(name);
    const help = `${schema.description} (default: ${`${usual}` || 'none'})`;
    if (typeof usual === 'boolean') {
      command.option(flag, `${help}; --no-${flag.slice(2)} turns it off`);
      command.addOption(new Option(`--no-${flag.slice(2)}`).hideHelp());
    } else if (Array.isArray(usual)) {
      command.option(`${flag} <list>`, help, (text) => text.split(',').map(numberOrWord));
    } else {
      command.option(`${flag} <${typeof usual === 'number' ? 'n' : 'value'}>`, help, numberOrWord);
    }
  }
  return command;
}

/** The flags that every command takes. */
export const addRunFlags = (command: Command) =>
  command
    .optionsGroup('Running:')
    .option('--threads <n>', 'the most threads to use (default: all usable cores)', numeric)
    .option('--backend <name>', 'native or typescript (default: native, if it loads)')
    .option('--max-pixels <n>', 'skip images with more pixels (default: 268435456)', numeric)
    .option('--max-file-bytes <n>', 'skip larger image files (default: 1073741824)', numeric)
    .option('--max-model-bytes <n>', 'refuse a larger model (default: 1073741824)', numeric)
    .option('-q, --quiet', 'show no progress');
