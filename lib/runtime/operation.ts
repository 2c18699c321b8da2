import type { Context } from './context.js';

/** A bounded piece of work that any thread can run. Its input and output are plain data. */
export interface Operation<Input, Output> {
  module: string;
  name: string;
  run(context: Context, input: Input): Output | Promise<Output>;
}

const operations = new Map<string, Operation<never, unknown>>();

/** Declares an operation. Call it as `module` loads: that is how a worker finds it again. */
export function defineOperation<Input, Output>(
  module: string,
  name: string,
  run: Operation<Input, Output>['run'],
): Operation<Input, Output> {
  const operation = { module, name, run };
  operations.set(`${module}#${name}`, operation);
  return operation;
}

export async function findOperation(
  module: string,
  name: string,
): Promise<Operation<unknown, unknown>> {
  const key = `${module}#${name}`;
  if (!operations.has(key)) await import(module);
  return operations.get(key) as Operation<unknown, unknown>;
}

const movable = new WeakSet<ArrayBufferLike>();

/** Marks an array to be transferred to the other thread, not copied. Do not use it afterwards. */
export function move<T extends ArrayBufferView>(view: T): T {
  movable.add(view.buffer);
  return view;
}

/** The buffers in an operation's input or output that were marked by {@link move}. */
export function movedIn(value: unknown, found = new Set<ArrayBuffer>()): Set<ArrayBuffer> {
  if (ArrayBuffer.isView(value)) {
    if (movable.has(value.buffer)) found.add(value.buffer as ArrayBuffer);
  } else if (typeof value === 'object' && value !== null) {
    for (const part of Object.values(value)) movedIn(part, found);
  }
  return found;
}
