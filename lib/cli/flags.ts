// Flags only turn text into values. The library checks them, so both interfaces agree.

import { type Command, Option } from 'commander';
import { MAX_MODEL_BYTES } from '../base/options.js';
import type { Setting } from '../base/settings.js';
import { DEFAULT_LIMITS } from '../images/limits.js';
import { SETTING_GROUPS, TASK_NAMES, taskOf } from '../model/tasks.js';

export const flagOf = (name: string) =>
  `--${name.replace(/[A-Z]/g, (big) => `-${big.toLowerCase()}`)}`;

/** The library names an option as a program would; a user of the command typed a flag. */
export const withFlags = (message: string) =>
  message
    .replace(/(?<=^Expected (each of )?)[a-z][a-zA-Z]*(?= to be)/, flagOf)
    .replace(/`([a-z][a-zA-Z]*)`/g, (_, name) => flagOf(name));

/** A number where the text is one; otherwise the text, for the library to judge. */
export const numeric = (text: string) =>
  /^\s*[+-]?[\d.]+(e[+-]?\d+)?\s*$/i.test(text) && !Number.isNaN(Number(text))
    ? Number(text)
    : text;

const numberOrWord = (text: string) => numeric(text.trim().toLowerCase());

function addSetting(
  command: Command,
  name: string,
  { default: usual, help: meaning }: Setting,
): void {
  const flag = flagOf(name);
  const help = `${meaning} (default: ${`${usual}` || 'none'})`;
  if (typeof usual === 'boolean') {
    command.option(flag, `${help}; --no-${flag.slice(2)} turns it off`);
    command.addOption(new Option(`--no-${flag.slice(2)}`).hideHelp());
  } else if (Array.isArray(usual)) {
    command.option(`${flag} <list>`, help, (text) => text.split(',').map(numberOrWord));
  } else {
    command.option(`${flag} <${typeof usual === 'number' ? 'n' : 'value'}>`, help, numberOrWord);
  }
}

/** Adds a flag for each setting of training. */
export function addSettings(command: Command): void {
  for (const group of SETTING_GROUPS) {
    const readers = TASK_NAMES.filter((name) => taskOf(name).settings.includes(group));
    const scope = readers.length < TASK_NAMES.length ? `, for ${readers.join(', ')}` : '';
    command.optionsGroup(`${group.heading}${scope}:`);
    for (const [name, one] of Object.entries(group.settings)) addSetting(command, name, one);
  }
}

/** The flags that every command takes. */
export const addRunFlags = (command: Command) =>
  command
    .optionsGroup('Running:')
    .option('--threads <n>', 'the most threads to use (default: all usable cores)', numeric)
    .option('--backend <name>', 'native or typescript (default: native, if it loads)')
    .option(
      '--max-pixels <n>',
      `skip images with more pixels (default: ${DEFAULT_LIMITS.maxPixels})`,
      numeric,
    )
    .option(
      '--max-file-bytes <n>',
      `skip larger image files (default: ${DEFAULT_LIMITS.maxFileBytes})`,
      numeric,
    )
    .option('--max-model-bytes <n>', `refuse a larger model (default: ${MAX_MODEL_BYTES})`, numeric)
    .option('-q, --quiet', 'show no progress');
