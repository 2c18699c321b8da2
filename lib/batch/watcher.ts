import type { Progress } from '../runtime/job.js';

/** Hears how a long run is going. */
export interface Watcher {
  progress(progress: Progress): void;
  note(message: string): void;
  warn(message: string): void;
  skipped(name: string, cause: string): void;
  /** Of an image that has a result all the same. */
  warnOf(name: string, message: string): void;
}
