// Assertions that tap lacks.

import { setTimeout } from 'node:timers/promises';
import * as fc from 'fast-check';
import { HyperfeaturesError } from 'hyperfeatures';

/** A number, a Matrix, or arrays of them at any depth, as one plain array. */
function flatten(value) {
  if (typeof value === 'number') return [value];
  return Array.from(value.data ?? value).flatMap(flatten);
}

/** The largest difference between two sets of numbers. Infinite for NaN or unequal lengths. */
export function largestGap(found, wanted) {
  const [a, b] = [flatten(found), flatten(wanted)];
  if (a.length !== b.length) return Number.POSITIVE_INFINITY;
  const gap = a.reduce((largest, value, at) => Math.max(largest, Math.abs(value - b[at])), 0);
  return Number.isNaN(gap) ? Number.POSITIVE_INFINITY : gap;
}

/** Asserts that no number is further than `tolerance` from its counterpart. */
export function near(t, found, wanted, tolerance, name = 'is near') {
  t.currentAssert = near;
  const gap = largestGap(found, wanted);
  return t.ok(gap <= tolerance, `${name} (off by ${gap.toPrecision(2)}, at most ${tolerance})`);
}

/** Asserts that `check` throws for none of the values that fast-check draws, always the same. */
export async function holds(t, name, arbitrary, check, numRuns = 50) {
  const property = fc.asyncProperty(arbitrary, async (value) => void (await check(value)));
  await t.resolves(fc.assert(property, { seed: 1, numRuns, includeErrorInReport: true }), name);
}

/** Asserts that a promise rejects with one of the package's own errors. */
export async function refuses(t, promise, code, message = /./) {
  const error = await promise.then(
    () => undefined,
    (thrown) => thrown,
  );
  const found = {
    isOurs: error instanceof HyperfeaturesError,
    code: error?.code,
    message: error?.message,
  };
  const wanted = { isOurs: true, code: new RegExp(`^${code}$`), message };
  t.match(found, wanted, `refuses with ${code} ${message}`);
}

export const collect = (iterable) => Array.fromAsync(iterable);

/** Waits for something that another process does. */
export async function until(isSo) {
  const deadline = performance.now() + 60_000;
  while (!(await isSo())) {
    if (performance.now() > deadline) throw new Error(`This never came true: ${isSo}`);
    await setTimeout(5);
  }
}
