/**
 * What went wrong, for callers to branch on.
 * - `usage`: the request or the configuration is wrong, and nothing was submitted.
 * - `unreachable`: the cluster did not answer. This says nothing about any job on it.
 * - `login`: the cluster wants a password, a second factor or a fresh token.
 * - `rejected`: the scheduler refused the job.
 * - `cluster`: the cluster answered, and something there failed.
 * - `storage`: this machine's state folder or output folder failed.
 * - `interrupted`: the caller's signal fired.
 */
export type ErrorKind = 'usage' | 'unreachable' | 'login' | 'rejected' | 'cluster' | 'storage' | 'interrupted';

/** What tells one error of a kind from the others, where a caller needs that. */
export type ErrorCode = 'unknown-host' | 'unknown-queue' | 'output-dir-taken' | 'output-dir-unusable';

/** Every failure that sortie expects. `message` gives the cause and `hint` the fix. */
export class SortieError extends Error {
  override readonly name = 'SortieError';
  readonly kind: ErrorKind;
  readonly hint: string | undefined;
  readonly reason: ErrorCode | undefined;

  constructor(kind: ErrorKind, message: string, hint?: string, options?: ErrorOptions & { reason?: ErrorCode }) {
    super(message, options);
    this.kind = kind;
    this.hint = hint;
    this.reason = options?.reason;
  }
}

export function usageError(message: string, hint?: string, reason?: ErrorCode): SortieError {
  return new SortieError('usage', message, hint, { reason });
}

export function isKind(error: unknown, ...kinds: ErrorKind[]): error is SortieError {
  return error instanceof SortieError && kinds.includes(error.kind);
}

/** A failure to report and go on from: neither a fault in sortie nor the caller's wish to stop. */
export function isSetback(error: unknown): error is SortieError {
  return error instanceof SortieError && error.kind !== 'interrupted';
}

/** The `ENOENT`-style code of a failed system call. */
export function systemCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
