import { randomBytes } from 'node:crypto';
import { statSync, utimesSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname } from 'node:path';
import { systemCode } from '../job/errors.ts';
import { readTextIfAny, removeIfAny, unlessMissing } from './files.ts';
import { makePrivateFolder } from './folders.ts';
import { isProcessAlive } from './processes.ts';
import { backoff, sleep } from './time.ts';

const HEARTBEAT_MS = 10_000;
/** A holder that is silent for this long is on a host that died, or its pid has been reused. */
const SILENCE_MS = 120_000;
/** Steps that take one system call, and so are left half done only by a killed process. */
const INSTANT_STEP_MS = 3000;

export interface Lock {
  release(): void;
}

/**
 * Takes a lock between processes, or gives `undefined` if a live one holds it.
 * A killed holder's lock is free at once, which libraries that go by age alone cannot offer.
 */
export function tryLock(path: string): Lock | undefined {
  makePrivateFolder(dirname(path));
  const owner = `${process.pid} ${hostname()} ${randomBytes(6).toString('hex')}\n`;
  if (!createExclusive(path, owner) && !(removeIfAbandoned(path) && createExclusive(path, owner))) return undefined;
  const heartbeat = setInterval(() => touch(path), HEARTBEAT_MS).unref();
  return {
    release() {
      clearInterval(heartbeat);
      if (readTextIfAny(path) === owner) removeIfAny(path);
    },
  };
}

/** Whether a live process holds it. */
export function isLocked(path: string): boolean {
  const owner = readTextIfAny(path);
  return owner !== undefined && !isAbandoned(path, owner);
}

export async function withLock<T>(path: string, work: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
  for (let tries = 0; ; tries++) {
    const lock = tryLock(path);
    if (lock) {
      try {
        return await work();
      } finally {
        lock.release();
      }
    }
    await sleep(backoff(tries, 5, 100), signal);
  }
}

function createExclusive(path: string, content: string): boolean {
  try {
    writeFileSync(path, content, { flag: 'wx', mode: 0o600 });
    return true;
  } catch (error) {
    if (systemCode(error) === 'EEXIST') return false;
    // A full disk lets the file be created, and refuses its content.
    if (readTextIfAny(path) === '') removeIfAny(path);
    throw error;
  }
}

function removeIfAbandoned(path: string): boolean {
  const owner = readTextIfAny(path);
  if (owner === undefined) return true;
  if (!isAbandoned(path, owner)) return false;
  // Only one process may remove it, or a slow one would remove its successor's lock.
  const guard = `${path}.breaking`;
  if (!createExclusive(guard, '')) {
    if (ageOf(guard) > INSTANT_STEP_MS) removeIfAny(guard);
    return false;
  }
  try {
    if (readTextIfAny(path) === owner && isAbandoned(path, owner)) removeIfAny(path);
    return true;
  } finally {
    removeIfAny(guard);
  }
}

function isAbandoned(path: string, owner: string): boolean {
  if (!owner.endsWith('\n')) return ageOf(path) > INSTANT_STEP_MS;
  const [pid, host] = owner.split(' ');
  return (host === hostname() && !isProcessAlive(Number(pid))) || ageOf(path) > SILENCE_MS;
}

function ageOf(path: string): number {
  return Date.now() - (unlessMissing(() => statSync(path).mtimeMs) ?? Date.now());
}

function touch(path: string): void {
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // The holder's own work will meet whatever is wrong with the disk, and report it.
  }
}
