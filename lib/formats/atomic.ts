import { randomBytes } from 'node:crypto';
import { type FileHandle, mkdir, open, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { coded } from '../errors.js';

/** Small writes are gathered until there are this many bytes. */
const BUFFER_BYTES = 2 ** 20;

/** A file that appears whole or not at all. Until `commit`, any earlier one stays as it was. */
export class AtomicFile {
  #pending: Uint8Array[] = [];
  #pendingBytes = 0;

  private constructor(
    readonly file: string,
    private readonly draft: string,
    private readonly handle: FileHandle,
  ) {}

  static async create(file: string): Promise<AtomicFile> {
    const folder = path.dirname(file);
    const draft = path.join(folder, `.${path.basename(file)}.${randomBytes(4).toString('hex')}`);
    return writing(file, async () => {
      await mkdir(folder, { recursive: true });
      return new AtomicFile(file, draft, await open(draft, 'wx'));
    });
  }

  /** The caller must not change `data` afterwards. */
  async append(data: Uint8Array | string): Promise<void> {
    const bytes = typeof data === 'string' ? Buffer.from(data) : data;
    this.#pending.push(bytes);
    this.#pendingBytes += bytes.length;
    if (this.#pendingBytes >= BUFFER_BYTES) await this.#flush();
  }

  /** Overwrites the file's first bytes, for a header that holds a count. */
  async rewriteStart(bytes: Uint8Array): Promise<void> {
    await this.#flush();
    await writing(this.file, () => this.handle.write(bytes, 0, bytes.length, 0));
  }

  /** Puts everything on the disk, so that `commit` has only a rename left to fail at. */
  async finish(): Promise<void> {
    await this.#flush();
    await writing(this.file, () => this.handle.sync());
  }

  async commit(): Promise<void> {
    await writing(this.file, async () => {
      await this.handle.close();
      await rename(this.draft, this.file);
    });
  }

  /** Deletes the draft. After `commit` it does nothing. */
  async discard(): Promise<void> {
    await this.handle.close().catch(() => {});
    await rm(this.draft, { force: true });
  }

  async #flush(): Promise<void> {
    const bytes = this.#pending.length === 1 ? this.#pending[0] : Buffer.concat(this.#pending);
    this.#pending = [];
    this.#pendingBytes = 0;
    await writing(this.file, () => this.handle.writeFile(bytes));
  }
}

/** Runs file operations, and gives their errors the code OUTPUT_FAILED. */
export function writing<T>(file: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error) => {
    throw coded('OUTPUT_FAILED', `${file} cannot be written`, error);
  });
}

export async function writeAtomically(file: string, data: Uint8Array | string): Promise<void> {
  const output = await AtomicFile.create(file);
  try {
    await output.append(data);
    await output.finish();
    await output.commit();
  } finally {
    await output.discard();
  }
}
