/** MurmurHash3's finaliser: every bit of the input reaches every bit of the output. */
function scramble(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

/**
 * The seed of one independent part of a job, such as a level or an image. Parts never share a
 * generator, so the order in which threads reach them does not matter.
 */
export function seedFor(seed: number, ...parts: (number | string)[]): number {
  let state = scramble(seed);
  for (const character of parts.join('/')) state = scramble(state + character.charCodeAt(0));
  return state;
}

/** A seeded generator: Doty-Humphrey's Small Fast Counter, with 32-bit words. */
export class Random {
  readonly #state = new Int32Array(4);

  constructor(seed: number) {
    for (let word = 0; word < 4; word++) this.#state[word] = seedFor(seed, word);
  }

  /** Uniform in [0, 1). */
  next(): number {
    const state = this.#state;
    const result = (state[0] + state[1] + state[3]++) | 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + result;
    return (result >>> 0) / 2 ** 32;
  }

  /** An integer in [0, limit). */
  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  /** Standard normal. */
  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.next())) * Math.cos(2 * Math.PI * this.next());
  }

  /** Shuffles in place. */
  shuffle<T extends { length: number; [index: number]: unknown }>(items: T): T {
    for (let last = items.length - 1; last > 0; last--) {
      const other = this.below(last + 1);
      const item = items[last];
      items[last] = items[other];
      items[other] = item;
    }
    return items;
  }

  /** `count` distinct integers below `limit`, or all if there are fewer, in ascending order. */
  choose(count: number, limit: number): Int32Array {
    const chosen = new Int32Array(Math.min(count, limit));
    for (let item = 0, taken = 0; taken < chosen.length; item++) {
      if (this.below(limit - item) < chosen.length - taken) chosen[taken++] = item;
    }
    return chosen;
  }

  /** Reservoir sampling: a uniform sample of an iterable of any length, in random order. */
  async sample<T>(items: Iterable<T> | AsyncIterable<T>, count: number): Promise<T[]> {
    const reservoir: T[] = [];
    let seen = 0;
    for await (const item of items) {
      const slot = seen < count ? seen : this.below(seen + 1);
      if (slot < count) reservoir[slot] = item;
      seen++;
    }
    return this.shuffle(reservoir);
  }
}
