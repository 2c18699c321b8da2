import { type FileHandle, mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { bytesOf } from '../base/bytes.js';
import { coded } from '../base/errors.js';

/** Holds numbers that do not fit in memory. The file is made at the first write. */
export class ScratchFile {
  #open?: { folder: string; handle: FileHandle };

  /** For reads from other threads. Undefined before the first write. */
  get descriptor(): number | undefined {
    return this.#open?.handle.fd;
  }

  async append(numbers: ArrayBufferView): Promise<void> {
    try {
      if (!this.#open) {
        const folder = await mkdtemp(path.join(tmpdir(), 'hyperfeatures-'));
        this.#open = { folder, handle: await open(path.join(folder, 'rows'), 'a+') };
        // Where an open file can be deleted, not even a killed process leaves it behind.
        await rm(folder, { recursive: true }).catch(() => {});
      }
      await this.#open.handle.appendFile(bytesOf(numbers));
    } catch (error) {
      throw coded('OUTPUT_FAILED', `A temporary file in ${tmpdir()} cannot be written`, error);
    }
  }

  /** Fills `out` with the floats from number `first` on. */
  async read(out: Float32Array, first: number): Promise<void> {
    for (let done = 0; done < out.byteLength;) {
      const result = await this.#open?.handle.read(
        out,
        done,
        out.byteLength - done,
        4 * first + done,
      );
      if (!result?.bytesRead) throw new Error('The temporary file of rows was cut short');
      done += result.bytesRead;
    }
  }

  async close(): Promise<void> {
    if (!this.#open) return;
    await this.#open.handle.close();
    await rm(this.#open.folder, { recursive: true, force: true });
  }
}
