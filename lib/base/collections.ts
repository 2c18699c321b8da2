/** Union-find over the integers from 0, each of which starts in a set of its own. */
export class DisjointSets {
  readonly #parents: number[] = [];

  /** The representative of a member's set. */
  find(member: number): number {
    const parents = this.#parents;
    while (parents.length <= member) parents.push(parents.length);
    let root = member;
    while (parents[root] !== root) {
      parents[root] = parents[parents[root]];
      root = parents[root];
    }
    return root;
  }

  /** Merges the second member's set into the first's. */
  union(first: number, second: number): void {
    const root = this.find(first);
    this.#parents[this.find(second)] = root;
  }
}

/** Caches a function's result for each argument, until the argument is garbage-collected. */
export function memoised<Key extends object, Value>(compute: (key: Key) => Value) {
  const known = new WeakMap<Key, Value>();
  return (key: Key): Value => known.getOrInsertComputed(key, compute);
}
