// The coordinator's view of the workers: who is there, and who is set aside.

import { HyperfeaturesError } from '../base/errors.js';
import type { Watcher } from '../batch/watcher.js';
import type { ImageLimits } from '../images/limits.js';
import { limitsOn, type RunEntry, type WorkerEntry } from './protocol.js';

/** How long a run waits for a usable worker: time to start one, or for a failed one to retry. */
const PATIENCE_MILLISECONDS = 10_000;

const isLower = (limits: ImageLimits, other: ImageLimits) =>
  limits.maxPixels < other.maxPixels || limits.maxFileBytes < other.maxFileBytes;

export class Roster {
  #workers = new Map<string, WorkerEntry>();
  #fit: WorkerEntry[] = [];
  readonly #told = new Set<string>();
  readonly #start = performance.now();
  /** The last time at which there was a usable worker, or no worker at all. */
  #lastViable = this.#start;
  /** Set once every worker has been set aside for too long. */
  failure?: HyperfeaturesError;

  constructor(
    private readonly run: RunEntry,
    private readonly watcher: Watcher,
  ) {}

  /** `unregistered` are the addresses of workers too old to have an entry. */
  update(workers: Map<string, WorkerEntry>, unregistered: string[]): void {
    this.#workers = workers;
    this.#fit = [];
    const unfit = unregistered.map((address) => ({
      name: `at ${address}`,
      problem: 'It runs an older release of hyperfeatures: upgrade it',
    }));
    for (const worker of workers.values()) {
      const problem = this.#problemOf(worker);
      if (problem === undefined) this.#fit.push(worker);
      else unfit.push({ name: worker.name, problem });
    }
    for (const { name, problem } of unfit) this.#setAside(name, problem);

    if (this.#fit.length > 0 || unfit.length === 0) this.#lastViable = performance.now();
    if (performance.now() - this.#lastViable > PATIENCE_MILLISECONDS) {
      const message = `Every worker is set aside. The worker ${unfit[0].name}: ${unfit[0].problem}`;
      this.failure = new HyperfeaturesError('CLUSTER_FAILED', message);
    }
    if (workers.size + unfit.length === 0 && !this.isEarly) {
      this.#warnOnce('', 'there is no worker. Is a `hyperfeatures worker --redis URL` running?');
    }
  }

  /** Whether more workers may still be starting up. */
  get isEarly(): boolean {
    return performance.now() - this.#start < PATIENCE_MILLISECONDS;
  }

  /** Whether a worker's own limits are below the run's, and no fit worker's are higher. */
  limitsTheRun(id: string): boolean {
    const worker = this.#workers.get(id);
    if (!worker) return false;
    const limitsOf = ({ limits }: WorkerEntry) => limitsOn(limits, this.run.limits);
    const own = limitsOf(worker);
    return isLower(own, this.run.limits) && !this.#fit.some((one) => isLower(own, limitsOf(one)));
  }

  warnOfLimits(id: string): void {
    const cause = 'skips images that pass its own limits, and no other worker has higher ones';
    this.#warnOnce(`limits of ${id}`, `the worker ${this.#nameOf(id)} ${cause}`);
  }

  /** The worker finds this in the run's entry, and leaves the queue as for a failure of its own. */
  reject(id: string, cause: string): void {
    this.run.rejections[id] = { count: (this.run.rejections[id]?.count ?? 0) + 1, cause };
    if (this.#workers.has(id)) this.#setAside(this.#nameOf(id), cause);
  }

  #problemOf({ release, problems }: WorkerEntry): string | undefined {
    if (release === this.run.release) return problems[this.run.session];
    return `It runs hyperfeatures ${release}, and the run needs ${this.run.release}`;
  }

  #nameOf(id: string): string {
    return this.#workers.get(id)?.name ?? id;
  }

  #setAside(name: string, problem: string): void {
    this.#warnOnce(name, `the worker ${name} is set aside: ${problem}`);
  }

  #warnOnce(subject: string, message: string): void {
    if (!this.#told.has(subject)) this.watcher.warn(message);
    this.#told.add(subject);
  }
}
