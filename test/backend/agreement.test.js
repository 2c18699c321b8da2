// Every kernel agrees with the fallback, on every target that this CPU has.

import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { fallback, targets } from '../support/backends.js';
import { holds, largestGap } from '../support/checks.js';
import { Random } from '../support/numbers.js';
import { CASES, intercepted, mapArrays, shapesOf } from './cases.js';

const [BEFORE, AFTER, GUARD] = [3, 32, 77];

/** Passes each array as an unaligned view, and checks the memory around it afterwards. */
function onViews(backend) {
  // A backend's own tables are laid out for the address that they have.
  const own = new Set();
  return intercepted(backend, (kernel, args) => {
    const moved = [];
    const asView = (array) => {
      if (own.has(array)) return array;
      const whole = new array.constructor(BEFORE + array.length + AFTER).fill(GUARD);
      whole.set(array, BEFORE);
      moved.push({ array, whole });
      return whole.subarray(BEFORE, -AFTER);
    };
    const result = kernel(...mapArrays(args, asView));
    for (const { array, whole } of moved) {
      array.set(whole.subarray(BEFORE, -AFTER));
      const around = [...whole.subarray(0, BEFORE), ...whole.subarray(-AFTER)];
      assert.deepEqual(new Set(around), new Set([GUARD]), 'it wrote outside an array');
    }
    own.add(result);
    return result;
  });
}

for (const [name, kernel] of Object.entries(CASES)) {
  for (const target of targets) {
    await holds(t, `${name} on ${target.simd}`, shapesOf(kernel), (shape) => {
      const [found, wanted] = [target, fallback].map((backend) =>
        kernel.run(onViews(backend), shape, new Random(shape.seed)),
      );
      const gap = largestGap(found, wanted);
      assert.ok(gap <= kernel.tolerance, `off by ${gap}`);
    });
  }
}

t.test('no kernel is left out', async (t) => {
  const called = new Set();
  const watched = intercepted(fallback, (kernel, args, name) => {
    called.add(name);
    return kernel(...args);
  });
  for (const kernel of Object.values(CASES)) {
    const [shape] = await fc.sample(shapesOf(kernel), { seed: 1, numRuns: 1 });
    kernel.run(watched, shape, new Random(1));
  }
  for (const backend of [fallback, ...targets]) {
    const kernels = Object.keys(backend).filter((name) => typeof backend[name] === 'function');
    t.strictSame(kernels.sort(), [...called].sort(), `cases.js calls all of ${backend.simd}`);
  }
});
