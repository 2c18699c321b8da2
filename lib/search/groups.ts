// Forms groups around their best images. Every member of a group is verified against that image
// itself, so a chain of likenesses cannot join two unrelated pictures.

import { DisjointSets } from '../base/collections.js';
import type { Job } from '../runtime/job.js';
import type { Comparison, Edit } from './compare.js';

export type Pair = [number, number];

/** The comparison of each pair, or undefined where they are not copies. */
export type Comparer = (pairs: Pair[]) => Promise<(Comparison | undefined)[]>;

export interface Group {
  best: number;
  copies: { image: number; edits: Edit[] }[];
}

/** A group in the making. */
interface Star {
  best: number;
  members: number[];
}

/** How many times a group's centre may move to a better image. Preferences can go in circles. */
const MAX_MOVES = 4;
/** A copy belongs with another picture if that leaves this much less of it unexplained. */
const OVERLAID_MARGIN = 0.03;

/** Remembers each comparison, whichever way round it is asked for. */
class Comparisons {
  readonly #known = new Map<number, Comparison | undefined>();

  constructor(
    private readonly count: number,
    private readonly comparer: Comparer,
  ) {}

  has(a: number, b: number): boolean {
    return this.#known.has(this.#keyOf(a, b));
  }

  /** What is known of `image` beside `other`. Undefined unless they are known to be copies. */
  of(image: number, other: number) {
    const comparison = this.#known.get(this.#keyOf(image, other));
    if (!comparison) return undefined;
    const { edits, better, overlaid } = comparison;
    const side = image < other ? 0 : 1;
    return { edits: edits[side], isBetter: better === side, overlaid };
  }

  async learn(pairs: Pair[]): Promise<void> {
    const unknown = pairs
      .filter(([a, b]) => !this.has(a, b))
      .map(([a, b]): Pair => (a < b ? [a, b] : [b, a]));
    if (unknown.length === 0) return;
    for (const [at, comparison] of (await this.comparer(unknown)).entries()) {
      this.#known.set(this.#keyOf(...unknown[at]), comparison);
    }
  }

  #keyOf(a: number, b: number): number {
    return Math.min(a, b) * this.count + Math.max(a, b);
  }
}

/**
 * Joins copies into connected sets, as Kruskal's algorithm would. Each round compares only a
 * spanning forest of the pairs that are left, so n copies of one picture cost about n comparisons.
 */
async function connect(candidates: Pair[], comparisons: Comparisons): Promise<DisjointSets> {
  const sets = new DisjointSets();
  for (let left = candidates; left.length > 0;) {
    const tentative = new DisjointSets();
    const forest = left.filter(([a, b]) => {
      const [first, second] = [a, b].map((image) => tentative.find(sets.find(image)));
      tentative.union(first, second);
      return first !== second;
    });
    await comparisons.learn(forest);
    for (const [a, b] of forest) if (comparisons.of(a, b)) sets.union(a, b);
    left = left.filter(([a, b]) => !comparisons.has(a, b) && sets.find(a) !== sets.find(b));
  }
  return sets;
}

/** Splits one connected set. `neighbours` gives an image's candidates within the set. */
async function split(
  images: number[],
  neighbours: Map<number, number[]>,
  comparisons: Comparisons,
) {
  const free = new Set(images);
  const around = (image: number) => neighbours.get(image) ?? [];

  /** The free copies of `centre` that can be reached through other copies of it. */
  async function copiesOf(centre: number): Promise<number[]> {
    const copies: number[] = [];
    const seen = new Set([centre]);
    for (let frontier = [centre]; frontier.length > 0;) {
      const next = [...new Set(frontier.flatMap(around))].filter(
        (one) => free.has(one) && !seen.has(one),
      );
      for (const one of next) seen.add(one);
      await comparisons.learn(next.map((one) => [centre, one]));
      frontier = next.filter((one) => comparisons.of(one, centre));
      for (const one of frontier) copies.push(one);
    }
    return copies;
  }

  /** As a photo that is pasted on a page does: it is more like that photo than like other such pages. */
  function belongsElsewhere(image: number, partner: number, group: Set<number>): boolean {
    const limit = (comparisons.of(image, partner)?.overlaid ?? 0) - OVERLAID_MARGIN;
    return around(image).some(
      (other) => !group.has(other) && (comparisons.of(image, other)?.overlaid ?? 1) < limit,
    );
  }

  async function starAround(best: number): Promise<Star> {
    const copies = await copiesOf(best);
    const group = new Set([best, ...copies]);
    const belongs = (one: number) =>
      !belongsElsewhere(one, best, group) && !belongsElsewhere(best, one, group);
    return { best, members: copies.filter(belongs) };
  }

  /** A better centre for a star, with its members. Undefined if there is none. */
  async function improved({ best, members }: Star): Promise<Star | undefined> {
    const better = members.filter((one) => comparisons.of(one, best)?.isBetter);
    const parts = members.filter((one) => comparisons.of(one, best)?.edits.includes('cropped'));
    if (better.length > 0) {
      // A true original matches every whole copy. Only the other parts of a collage may be left.
      const star = await starAround(await championOf(better, comparisons));
      const allowed = new Set([...star.members, ...better, ...parts]);
      if (members.every((one) => allowed.has(one))) return star;
    }
    if (parts.length === 0 || members.length + 1 === free.size) return undefined;
    // Where a seam was missed, the original passes for a crop. It still has the more copies.
    const star = await starAround(await championOf(parts, comparisons));
    return star.members.length > members.length ? star : undefined;
  }

  async function groupFrom(seed: number): Promise<Group> {
    let star = await starAround(seed);
    for (let move = 0; move < MAX_MOVES; move++) {
      const next = await improved(star);
      if (!next) break;
      star = next;
    }
    const { best, members } = star;
    return {
      best,
      copies: members.map((image) => ({ image, edits: comparisons.of(image, best)?.edits ?? [] })),
    };
  }

  const groups: Group[] = [];
  for (const seed of images) {
    while (free.has(seed)) {
      const group = await groupFrom(seed);
      free.delete(group.best);
      for (const { image } of group.copies) free.delete(image);
      if (group.copies.length > 0) groups.push(group);
    }
  }
  return groups;
}

/** The winner of a knockout tournament. Of two that are not copies, the first goes through. */
async function championOf(images: number[], comparisons: Comparisons): Promise<number> {
  if (images.length === 1) return images[0];
  const pairs = images.flatMap((image, at): Pair[] =>
    at % 2 === 1 ? [[images[at - 1], image]] : [],
  );
  await comparisons.learn(pairs);
  const winners = pairs.map(([a, b]) => (comparisons.of(b, a)?.isBetter ? b : a));
  return championOf([...winners, ...images.slice(2 * pairs.length)], comparisons);
}

/** The groups among `count` images. `candidates` are the pairs that may be copies, likeliest first. */
export async function findGroups(job: Job, count: number, candidates: Pair[], comparer: Comparer) {
  const comparisons = new Comparisons(count, comparer);
  const sets = await connect(candidates, comparisons);
  const neighbours = new Map<number, number[]>();
  for (const [a, b] of candidates) {
    if (sets.find(a) !== sets.find(b)) continue;
    neighbours.getOrInsert(a, []).push(b);
    neighbours.getOrInsert(b, []).push(a);
  }
  const connected = Map.groupBy(
    [...neighbours.keys()].sort((a, b) => a - b),
    (image) => sets.find(image),
  );
  const groups = job.ordered(connected.values(), (images) =>
    split(images, neighbours, comparisons),
  );
  return (await Array.fromAsync(groups)).flat();
}
