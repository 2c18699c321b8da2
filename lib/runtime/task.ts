import type { Context } from './context.js';
import type { Job } from './job.js';

/** A bounded piece of work that any thread can run. Its input and output are plain data. */
export interface Task<Input, Output> {
  module: string;
  name: string;
  run(context: Context, input: Input): Output | Promise<Output>;
  /** See {@link withSequel}. */
  sequel?(job: Job, output: never, input: Input): Promise<Output>;
}

/** A task whose output the calling thread then completes, by running further tasks. */
export function withSequel<Input, First, Output>(
  task: Task<Input, First>,
  sequel: (job: Job, output: First, input: Input) => Promise<Output>,
): Task<Input, Output> {
  return { ...(task as Task<Input, never>), sequel };
}

const tasks = new Map<string, Task<never, unknown>>();

/** Declares a task. Call it as `module` loads: that is how a worker finds it again. */
export function defineTask<Input, Output>(
  module: string,
  name: string,
  run: Task<Input, Output>['run'],
): Task<Input, Output> {
  const task = { module, name, run };
  tasks.set(`${module}#${name}`, task);
  return task;
}

export async function findTask(module: string, name: string): Promise<Task<unknown, unknown>> {
  const key = `${module}#${name}`;
  if (!tasks.has(key)) await import(module);
  return tasks.get(key) as Task<unknown, unknown>;
}

const movable = new WeakSet<ArrayBufferLike>();

/** Marks an array that its maker has done with: it moves to the other thread without a copy. */
export function move<T extends ArrayBufferView>(view: T): T {
  movable.add(view.buffer);
  return view;
}

/** The buffers in a task's input or output that were marked by {@link move}. */
export function movedIn(value: unknown, found = new Set<ArrayBuffer>()): Set<ArrayBuffer> {
  if (ArrayBuffer.isView(value)) {
    if (movable.has(value.buffer)) found.add(value.buffer as ArrayBuffer);
  } else if (typeof value === 'object' && value !== null) {
    for (const part of Object.values(value)) movedIn(part, found);
  }
  return found;
}
