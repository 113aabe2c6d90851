import { closeSync, openSync, readSync } from 'node:fs';
import type { OutputFile, Writer } from '../../backends/backend.ts';
import { localDigest } from './digest.ts';

/** A smaller file is written in one call, so it is seen whole or empty. */
const ONE_WRITE_BYTES = 4096;
/** How long a writer on another machine may pause in the middle of a file. */
const PAUSE_SECONDS = 60;
const BINARY_LOG = /\.tfevents\.|\.wandb$/;

/** What this machine has in a file's place. */
export interface LocalCopy {
  path: string;
  bytes: number;
  /** Of the version that came, if that is known. */
  digest?: string;
  /** Whether the cluster's file has been written over since, and not replaced by a rename. */
  isRewritten: boolean;
}

/** A verified download, and what was being done to its file meanwhile. */
export interface Version {
  partial: string;
  bytes: number;
  digest: string;
  writer?: Writer;
  ageSeconds?: number;
}

/** Whether a download may be half of one version of its file. Any start of a log is whole. */
export function mayBeTorn(file: OutputFile, version: Version, copy: LocalCopy | undefined): boolean {
  const { partial, bytes, writer = 'none', ageSeconds = 0 } = version;
  if (writer === 'rewriting') return true;
  if (writer === 'none') {
    const hasShrunk = copy?.isRewritten && bytes < copy.bytes && (bytes === 0 || copy.bytes > ONE_WRITE_BYTES);
    return Boolean(file.mayChange && hasShrunk && ageSeconds < PAUSE_SECONDS);
  }
  if (copy?.bytes) return localDigest(partial, copy.bytes) !== (copy.digest ?? localDigest(copy.path));
  return !BINARY_LOG.test(file.path) && !isText(partial);
}

function isText(path: string): boolean {
  const start = Buffer.alloc(ONE_WRITE_BYTES);
  const descriptor = openSync(path, 'r');
  try {
    const read = start.subarray(0, readSync(descriptor, start));
    return !read.includes(0) && (read.includes('\n') || read.includes('\r'));
  } finally {
    closeSync(descriptor);
  }
}
