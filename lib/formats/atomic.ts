import { randomBytes } from 'node:crypto';
import { renameSync } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { coded } from '../base/errors.js';

/** Small writes are gathered until there are this many bytes. */
const BUFFER_BYTES = 2 ** 20;

/**
 * The characters of a file's name that its draft's name keeps. At up to 4 bytes each, the draft's
 * name stays within the 255 bytes that file systems allow.
 */
const DRAFT_NAME_LENGTH = 56;

/** A file that is written as a temporary draft, and renamed into place by `commit`. */
export class AtomicFile {
  #pending: Uint8Array[] = [];
  #pendingBytes = 0;

  private constructor(
    readonly file: string,
    private readonly draft: string,
    private readonly handle: FileHandle,
  ) {}

  /** The draft is kept in `folder`, which must be on the same file system as the file. */
  static async create(file: string, folder = path.dirname(file)): Promise<AtomicFile> {
    const name = [...path.basename(file)].slice(-DRAFT_NAME_LENGTH).join('');
    const draft = path.join(folder, `.${name}.${randomBytes(4).toString('hex')}.draft`);
    return writing(file, async () => new AtomicFile(file, draft, await open(draft, 'wx')));
  }

  /** Deletes the drafts that a killed process left in `folder`, of the files that `isOurs` picks. */
  static async discardAll(folder: string, isOurs: (name: string) => boolean): Promise<void> {
    for (const draft of await writing(folder, () => readdir(folder))) {
      const name = /^\.(.*)\.[\da-f]{8}\.draft$/s.exec(draft)?.[1];
      if (name && isOurs(name)) await deleteFile(path.join(folder, draft));
    }
  }

  /** Puts files in place together: all are on the disk before the first is renamed. */
  static async commit(files: AtomicFile[], { isDurable = true } = {}): Promise<void> {
    await Promise.all(
      files.map(async (one) => {
        await one.#flush();
        if (isDurable) await writing(one.file, () => one.handle.sync());
        await writing(one.file, () => one.handle.close());
      }),
    );
    for (const { draft, file } of files) await writing(file, async () => renameSync(draft, file));
  }

  /** The caller must not change `data` afterwards. */
  async append(data: Uint8Array | string): Promise<void> {
    const bytes = typeof data === 'string' ? Buffer.from(data) : data;
    if (bytes.length > 0) this.#pending.push(bytes);
    this.#pendingBytes += bytes.length;
    if (this.#pendingBytes >= BUFFER_BYTES) await this.#flush();
  }

  /** Overwrites the file's first bytes, for a header that holds a count. */
  async rewriteStart(bytes: Uint8Array): Promise<void> {
    await this.#flush();
    await writing(this.file, () => this.handle.write(bytes, 0, bytes.length, 0));
  }

  /** Deletes the draft. After `commit` it does nothing. */
  async discard(): Promise<void> {
    await this.handle.close().catch(() => {});
    await rm(this.draft, { force: true }).catch(() => {}); // It must not hide why the file failed.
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

export const deleteFile = (file: string) => writing(file, () => rm(file, { force: true }));

export async function writeAtomically(
  file: string,
  data: Uint8Array | string,
  options?: { isDurable: boolean },
): Promise<void> {
  const output = await AtomicFile.create(file);
  try {
    await output.append(data);
    await AtomicFile.commit([output], options);
  } finally {
    await output.discard();
  }
}

/** As {@link writeAtomically}, into a folder that need not exist yet. */
export const saveFile: typeof writeAtomically = async (file, data, options) => {
  await writing(file, () => mkdir(path.dirname(file), { recursive: true }));
  await writeAtomically(file, data, options);
};
