/** A counting semaphore that admits its waiters first in, first out. */
export class Semaphore {
  readonly #waiting = new Set<() => void>();
  #held = 0;
  #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** Raises the capacity to at least `capacity`. */
  widen(capacity: number): void {
    this.#capacity = Math.max(this.#capacity, capacity);
    this.#admit();
  }

  /** Runs `work` once there is room. If `signal` aborts first, gives up its place and rejects. */
  async hold<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    if (this.#held < this.#capacity) this.#held++;
    else await this.#wait(signal);
    try {
      return await work();
    } finally {
      this.#held--;
      this.#admit();
    }
  }

  #wait(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const enter = () => {
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      const leave = () => {
        this.#waiting.delete(enter);
        reject(signal?.reason);
      };
      this.#waiting.add(enter);
      signal?.addEventListener('abort', leave, { once: true });
    });
  }

  #admit(): void {
    for (const enter of this.#waiting) {
      if (this.#held >= this.#capacity) return;
      this.#waiting.delete(enter);
      this.#held++;
      enter();
    }
  }
}
