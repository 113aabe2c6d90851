/** How far a long step has come. `total` is left out while it is unknown. */
export interface Progress {
  step: 'pack' | 'upload' | 'download' | 'transfer';
  bytes: number;
  total?: number;
}

/** How a caller watches and stops work. The library itself never prints. */
export interface Watcher {
  /** Something that the user should read: a warning, or why a wait goes on. */
  onNote?: (note: string) => void;
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}
