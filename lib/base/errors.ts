import { inspect } from 'node:util';

/** The stable codes of {@link HyperfeaturesError}. docs/errors.md explains each. */
export const ERROR_CODES = [
  'INVALID_OPTION',
  'INVALID_DATA',
  'INVALID_LIST',
  'INVALID_ANNOTATION',
  'INVALID_LABELS',
  'INPUT_NOT_FOUND',
  'NO_IMAGES',
  'IMAGE_UNREADABLE',
  'IMAGE_CORRUPT',
  'IMAGE_UNSUPPORTED',
  'IMAGE_TOO_SMALL',
  'IMAGE_TOO_LARGE',
  'IMAGE_MISMATCH',
  'IMAGE_FAILED',
  'MODEL_UNREADABLE',
  'MODEL_CORRUPT',
  'MODEL_TOO_NEW',
  'MODEL_TOO_LARGE',
  'MODEL_CLOSED',
  'WRONG_TASK',
  'OUTPUT_FAILED',
  'OUTPUT_LOCKED',
  'TOO_MANY_ERRORS',
  'CHECKPOINT_EXISTS',
  'CHECKPOINT_MISMATCH',
  'CHECKPOINT_CORRUPT',
  'CLUSTER_UNAVAILABLE',
  'CLUSTER_FAILED',
  'BACKEND_UNAVAILABLE',
  'THREAD_FAILED',
  'SYSTEM_FAILED',
  'OVERLOADED',
  'ABORTED',
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

/** An error as plain data, which survives a trip between threads or through a file. */
export interface Failure {
  code: ErrorCode;
  message: string;
}

/**
 * What the package throws when it refuses an input or cannot do its work.
 *
 * @example
 * if (error instanceof HyperfeaturesError && error.code === 'IMAGE_CORRUPT') reply.code(400);
 */
export class HyperfeaturesError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = code === 'ABORTED' ? 'AbortError' : 'HyperfeaturesError';
    this.code = code;
  }
}

export const errorFrom = ({ code, message }: Failure) => new HyperfeaturesError(code, message);

/** Converts one of our errors to plain data. Any other error is a bug, and is rethrown. */
export function failureFrom(error: unknown): Failure {
  if (!(error instanceof HyperfeaturesError)) throw error;
  return { code: error.code, message: error.message };
}

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);

/** Gives another library's error a code, and says what was being done. Ours pass unchanged. */
export function coded(code: ErrorCode, context: string, cause: unknown): HyperfeaturesError {
  if (cause instanceof HyperfeaturesError) return cause;
  return new HyperfeaturesError(code, `${context}: ${messageOf(cause)}`, { cause });
}

/** The error for an invalid argument, so that all such messages have one form. */
export function invalid(
  name: string,
  expected: string,
  received: unknown,
  code: ErrorCode = 'INVALID_OPTION',
): HyperfeaturesError {
  const shown = inspect(received, {
    depth: 0,
    maxArrayLength: 8,
    maxStringLength: 80,
    breakLength: Number.POSITIVE_INFINITY,
  });
  return new HyperfeaturesError(code, `Expected ${name} to be ${expected}, received ${shown}`);
}

export function abortError(signal: AbortSignal): HyperfeaturesError {
  return new HyperfeaturesError('ABORTED', 'The call was aborted', { cause: signal.reason });
}
