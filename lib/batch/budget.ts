// Tells a few bad images, which a run skips, from a broken disk, which must stop it.

import { type Failure, HyperfeaturesError } from '../base/errors.js';

export type PlacedFailure = Failure & { position: number };

/** This many unreadable files in a row suggest that their storage has gone. */
const OUTAGE = 20;

/** The lengths of the longest and of the last run of unreadable files among `count` images. */
export function outagesIn(failures: Omit<PlacedFailure, 'message'>[], count: number) {
  const unreadable = failures
    .filter(({ code }) => code === 'IMAGE_UNREADABLE')
    .map(({ position }) => position);
  let [longest, run, previous] = [0, 0, -1];
  for (const position of Float64Array.from(unreadable).sort()) {
    run = position === previous + 1 ? run + 1 : 1;
    longest = Math.max(longest, run);
    previous = position;
  }
  return { isAny: longest >= OUTAGE, last: previous === count - 1 ? run : 0 };
}

export class ErrorBudget {
  readonly #failures: Omit<PlacedFailure, 'message'>[] = [];

  /** `given` is the user's limit. Without one it is `allowance` images, or 1% if that is more. */
  constructor(
    private readonly given: number | undefined,
    private readonly advice: string,
    private readonly allowance = 100,
  ) {}

  /** Counts a failure, at its position among the `images` that are known of so far. */
  spend({ position, code, message }: PlacedFailure, images: number): void {
    const limit = this.given ?? Math.max(this.allowance, Math.floor(images / 100));
    const count = this.#failures.push({ position, code });
    if (count > limit) {
      this.#stop(`${count} images failed, and the limit is ${limit}. The last: ${message}`);
    }
  }

  /** An outage near the end of a run may be too short to pass the limit. */
  finish(images: number): void {
    const { last } = outagesIn(this.#failures, images);
    if (this.given === undefined && last >= OUTAGE) {
      this.#stop(`The last ${last} files could not be read`);
    }
  }

  #stop(cause: string): never {
    throw new HyperfeaturesError('TOO_MANY_ERRORS', `${cause}. ${this.advice}`);
  }
}
