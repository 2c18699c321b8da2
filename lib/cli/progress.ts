import { createRequire } from 'node:module';
import type cliProgress from 'cli-progress';
import type { Watcher } from '../batch/watcher.js';
import type { Progress } from '../runtime/job.js';
import { say } from './status.js';

/** Only a terminal needs it, and only for a job that lasts. */
const loadBars = (): typeof cliProgress => createRequire(import.meta.url)('cli-progress');
const BAR_AFTER_SECONDS = 0.5;

/** How often a log file, as opposed to a terminal, gets a line. */
const LOG_MILLISECONDS = 10_000;

/** Of each kind: skipped images, and those with a warning. */
const MAX_NAMED = 1000;

function duration(seconds: number): string {
  if (seconds < 120) return `${Math.ceil(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Shows each stage of a job on stderr, with its rate and the time left. */
export class ProgressDisplay implements Watcher {
  #bar?: cliProgress.SingleBar;
  #latest: Progress = { stage: '', done: 0 };
  #start = { time: performance.now(), done: 0 };
  readonly #named = { skipped: 0, 'warning:': 0 };
  #logged = performance.now();

  constructor(private readonly isQuiet = false) {}

  readonly progress = (progress: Progress): void => {
    if (this.isQuiet) return;
    const now = performance.now();
    if (progress.stage !== this.#latest.stage) this.#start = { time: now, done: progress.done };
    this.#latest = progress;
    if (process.stderr.isTTY) {
      if (process.uptime() > BAR_AFTER_SECONDS) this.#bar ??= this.#startBar();
    } else if (now - this.#logged > LOG_MILLISECONDS) {
      this.#logged = now;
      say(`${progress.stage}: ${this.#figures()}`);
    }
  };

  note(message: string): void {
    if (!this.isQuiet) this.#print(message);
  }

  readonly warn = (message: string): void => this.#print(`warning: ${message}`);

  skipped(name: string, cause: string): void {
    this.#name('skipped', name, cause);
  }

  warnOf(name: string, message: string): void {
    this.#name('warning:', name, message);
  }

  stop(): void {
    this.#bar?.stop();
    this.#bar = undefined;
  }

  #name(kind: 'skipped' | 'warning:', name: string, message: string): void {
    const count = ++this.#named[kind];
    if (count <= MAX_NAMED) this.#print(`${kind} ${name}: ${message}`);
    if (count === MAX_NAMED + 1) this.#print(`${kind} more images, which are not shown here`);
  }

  /** Prints a line above the bar. */
  #print(line: string): void {
    this.stop();
    say(line);
  }

  #figures(): string {
    const { done, total } = this.#latest;
    const rate = (1000 * (done - this.#start.done)) / (performance.now() - this.#start.time);
    const count = total === undefined ? `${done}` : `${done}/${total}`;
    if (!(rate > 0)) return count;
    const left = total === undefined ? '' : `, ${duration((total - done) / rate)} left`;
    return `${count}, ${rate.toFixed(rate < 10 ? 1 : 0)}/s${left}`;
  }

  #startBar(): cliProgress.SingleBar {
    const { Format, Presets, SingleBar } = loadBars();
    const format: cliProgress.GenericFormatter = (options) => {
      const { stage, done, total } = this.#latest;
      return `${Format.BarFormat(total ? done / total : 0, options)} ${stage}: ${this.#figures()}`;
    };
    const options = {
      format,
      barsize: 24,
      clearOnComplete: true,
      forceRedraw: true,
      linewrap: true,
    };
    const bar = new SingleBar(options, Presets.shades_classic);
    bar.start(1, 0);
    return bar;
  }
}
