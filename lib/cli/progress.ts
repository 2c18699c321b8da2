import cliProgress from 'cli-progress';
import type { Progress } from '../training.js';
import { say } from './status.js';

const { Format, Presets, SingleBar } = cliProgress;

/** How often a log file, as opposed to a terminal, gets a line. */
const LOG_MILLISECONDS = 10_000;

function duration(seconds: number): string {
  if (seconds < 120) return `${Math.ceil(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Shows each stage of a job on stderr, with its rate and the time left. */
export class ProgressDisplay {
  #bar?: cliProgress.SingleBar;
  #latest: Progress = { stage: '', done: 0 };
  #start = { time: performance.now(), done: 0 };
  #logged = performance.now();

  constructor(private readonly isQuiet = false) {}

  readonly update = (progress: Progress): void => {
    if (this.isQuiet) return;
    const now = performance.now();
    if (progress.stage !== this.#latest.stage) this.#start = { time: now, done: progress.done };
    this.#latest = progress;
    if (process.stderr.isTTY) {
      this.#bar ??= this.#startBar();
    } else if (now - this.#logged > LOG_MILLISECONDS) {
      this.#logged = now;
      say(`${progress.stage}: ${this.#figures()}`);
    }
  };

  /** Prints a line above the bar. */
  note(line: string): void {
    this.stop();
    say(line);
  }

  stop(): void {
    this.#bar?.stop();
    this.#bar = undefined;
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
