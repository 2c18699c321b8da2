// The building blocks of option schemas. Each carries, as its zod error, the words that complete
// "Expected NAME to be ...".

import { z } from 'zod';
import { memoised } from './collections.js';
import { HyperfeaturesError, invalid } from './errors.js';

export const integer = (min: number, max: number) =>
  z.int(`an integer from ${min} to ${max}`).min(min).max(max);

export const number = (min: number, max: number) =>
  z.number(`a number from ${min} to ${max}`).min(min).max(max);

export const flag = () => z.boolean('true or false');

export const oneOf = <const Names extends readonly string[]>(names: Names) =>
  z.enum(names, `one of ${names.join(', ')}`);

export const callback = <Argument>() =>
  z.custom<(argument: Argument) => void>((value) => typeof value === 'function', 'a function');

export const MAX_MODEL_BYTES = 2 ** 30;

export const seed = integer(0, 2 ** 32 - 1);

/** The options of a call on a model. */
export interface CallOptions {
  /** Stops the call, which rejects with the code ABORTED. */
  signal?: AbortSignal;
}

export const callShape = {
  signal: z.instanceof(AbortSignal, { error: 'an AbortSignal' }).optional(),
};

/** The options of every call that computes. */
export const runShape = {
  threads: integer(1, 1024).optional(),
  backend: oneOf(['native', 'typescript']).optional(),
  ...callShape,
};

/** Making a schema costs far more than using it. */
const schemaOf = memoised((shape: z.ZodRawShape): z.ZodType => z.strictObject(shape, 'an object'));

/** Checks a caller's options. An unknown one is an error, since it is usually a misspelling. */
export function parseOptions<Shape extends z.ZodRawShape>(shape: Shape, options: unknown) {
  const schema = schemaOf(shape) as z.ZodObject<Shape, z.core.$strict>;
  const result = schema.safeParse(options ?? {}, { reportInput: true, jitless: true });
  if (result.success) return result.data;

  const [issue] = result.error.issues;
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys(shape).join(', ');
    const message = `There is no option '${issue.keys[0]}'. The options are ${known}`;
    throw new HyperfeaturesError('INVALID_OPTION', message);
  }
  const [name = 'options', index] = issue.path;
  const place = typeof index === 'number' ? `each of ${String(name)}` : issue.path.join('.');
  throw invalid(place || 'options', issue.message, issue.input);
}
