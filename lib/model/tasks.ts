// What follows from the table of tasks.

import type { z } from 'zod';
import { HyperfeaturesError } from '../base/errors.js';
import { namesOf, type SettingGroup, schemasOf, type ValuesOf } from '../base/settings.js';
import type { Encoder } from '../features/levels.js';
import type { ImageOperation } from '../images/operations.js';
import * as table from '../tasks/table.js';
import type { Task } from '../tasks/task.js';

const TASKS = { ...table };

type Tasks = typeof TASKS;
export type TaskName = keyof Tasks;

export const TASK_NAMES = Object.keys(TASKS) as TaskName[];

/** What any task learns. */
export interface Learned {
  encoder?: Encoder;
}

type PredictionOf<One> = One extends {
  predictor?: { operation: ImageOperation<never, infer Result> };
}
  ? Result
  : never;
type KeysOf<Union> = Union extends unknown ? keyof Union : never;

/** A union in which each member has the others' fields as undefined, so that any may be read. */
type Exclusive<Union, All = Union> = Union extends unknown
  ? Union & { [Key in Exclude<KeysOf<All>, keyof Union>]?: undefined }
  : never;

/** What the model's task gives for an image: see docs/tasks.md. */
export type Prediction = Exclusive<PredictionOf<Tasks[TaskName]>>;

type Groups = Tasks[TaskName]['settings'][number];

/** docs/settings.md describes each. */
export type Settings = ValuesOf<Groups>;

export const taskOf = (name: TaskName) =>
  TASKS[name] as unknown as Task<Learned, SettingGroup, Prediction>;

/** Every task's groups, with those that most tasks read first. */
export const SETTING_GROUPS = [
  ...Map.groupBy(
    TASK_NAMES.flatMap((name) => taskOf(name).settings),
    (group) => group,
  ),
]
  .sort(([, a], [, b]) => b.length - a.length)
  .map(([group]) => group as Groups);

export const settingsShape = schemasOf(...SETTING_GROUPS);

/** The settings that override a preset's. */
export type SettingsOptions = Partial<z.input<z.ZodObject<typeof settingsShape>>>;

/** Those of some settings that a task reads. */
export function settingsOfTask(task: TaskName, settings: Partial<Settings>): Partial<Settings> {
  const names = namesOf(...taskOf(task).settings);
  return Object.fromEntries(Object.entries(settings).filter(([name]) => names.includes(name)));
}

/** An option that a task would ignore is a misunderstanding, and is refused. */
export function checkFitsTask(task: TaskName, options: object): void {
  for (const [option, value] of Object.entries(options)) {
    if (value === undefined) continue;
    const takers = TASK_NAMES.filter((name) => (taskOf(name).options as string[]).includes(option));
    if (takers.length === 0 || takers.includes(task)) continue;
    const message = `\`${option}\` is for the task ${takers.join(' or ')}, and not for ${task}: see \`task\``;
    throw new HyperfeaturesError('INVALID_OPTION', message);
  }
}
