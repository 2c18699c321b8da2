// The examples that cross-validation must keep together: groups, stacks and copies.

import { DisjointSets } from '../base/collections.js';
import { Random, seedFor } from '../base/random.js';
import { type Example, nameOf } from '../images/example.js';
import { splitPage } from '../images/names.js';

/** Its `group` also holds every copy of its image. */
export interface GroupedExample extends Example {
  /** Its place before the examples were shuffled. */
  position: number;
  /** What its copies share, if its image appears more than once. */
  copyOf?: string;
}

/** The pages of a stack are near copies, so a stack that has no group is one. */
function groupOf(example: Example): string | undefined {
  const { file, page } = splitPage(nameOf(example, 0));
  return example.group ?? (page === undefined ? undefined : `stack ${file}`);
}

/**
 * Puts an image's copies in one group, with all the groups that any of them was in. `originals` has
 * the index of each example's first copy. The result is shuffled, since a folder lists one class
 * after another.
 */
export function groupAndShuffle<Item extends Example>(
  examples: Item[],
  originals: number[],
  seed: number,
): (Item & GroupedExample)[] {
  const byImage = Map.groupBy(examples.keys(), (index) => originals[index]);
  const groups = examples.map(groupOf);
  const byGroup = Map.groupBy(examples.keys(), (index) => groups[index] ?? Symbol());
  const merged = new DisjointSets();
  for (const members of [...byImage.values(), ...byGroup.values()]) {
    for (const member of members) merged.union(members[0], member);
  }
  const grouped = examples.map((example, index) => {
    const isCopied = byImage.get(originals[index])?.length !== 1;
    const group = isCopied || groups[index] !== undefined ? `${merged.find(index)}` : undefined;
    return {
      ...example,
      position: index,
      group,
      copyOf: isCopied ? `${originals[index]}` : undefined,
    };
  });
  return new Random(seedFor(seed, 'order')).shuffle(grouped);
}
