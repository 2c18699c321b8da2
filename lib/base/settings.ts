// A setting of training is declared once, beside the code that reads it. The library's options, the
// command's flags and the record in a model file all come from that declaration.

import { z } from 'zod';

export interface Setting<Schema extends z.ZodType = z.ZodType> {
  schema: Schema;
  /** Its value unless a preset or the user gives another. */
  default: z.output<Schema>;
  help: string;
}

export const setting = <Schema extends z.ZodType>(
  schema: Schema,
  value: z.output<Schema>,
  help: string,
): Setting<Schema> => ({ schema, default: value, help });

/** Settings that are used together, and share a heading in the command's help. */
export interface SettingGroup {
  heading: string;
  settings: Record<string, Setting>;
}

export type Intersection<Union> = (Union extends unknown ? (one: Union) => void : never) extends (
  all: infer All,
) => void
  ? All
  : never;

/** The schema of each setting in a union of groups. */
type SchemasOf<Groups extends Pick<SettingGroup, 'settings'>> = {
  [Name in keyof Intersection<Groups['settings']>]: Intersection<
    Groups['settings']
  >[Name] extends Setting<infer Schema>
    ? Schema
    : never;
};

/** The value of each setting in a union of groups. */
export type ValuesOf<Groups extends Pick<SettingGroup, 'settings'>> = {
  [Name in keyof SchemasOf<Groups>]: z.output<SchemasOf<Groups>[Name]>;
};

const fieldsOf = (groups: SettingGroup[], field: keyof Setting) =>
  Object.fromEntries(
    groups.flatMap(({ settings }) =>
      Object.entries(settings).map(([name, one]) => [name, one[field]]),
    ),
  );

export const schemasOf = <Groups extends SettingGroup[]>(...groups: Groups) =>
  fieldsOf(groups, 'schema') as SchemasOf<Groups[number]>;

export const defaultsOf = <Groups extends SettingGroup[]>(...groups: Groups) =>
  fieldsOf(groups, 'default') as ValuesOf<Groups[number]>;

export const namesOf = (...groups: SettingGroup[]) => Object.keys(schemasOf(...groups));

/** Far more than is useful: the paper's accuracy stops improving at four levels. */
const MAX_LEVELS = 16;

export const asList = <T>(value: T | readonly T[]) => (Array.isArray(value) ? value : [value]);

/** One value, or one for each level. */
export const perLevel = <Item extends z.ZodType>(item: Item) =>
  z.preprocess(
    asList<z.input<Item>>,
    z.array(item, `1 to ${MAX_LEVELS} values`).min(1).max(MAX_LEVELS),
  );

export const orAuto = (schema: z.ZodNumber, expected: string) =>
  z.union([schema, z.literal('auto')], `${expected}, or auto`);

export const pattern = (expression: RegExp, expected: string) =>
  z.string(expected).toLowerCase().regex(expression);
