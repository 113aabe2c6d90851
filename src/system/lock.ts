import { randomBytes } from 'node:crypto';
import { statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../errors.ts';
import { readTextIfAny, removeIfAny, unlessFailing, unlessMissing } from './files.ts';
import { makePrivateFolder } from './folders.ts';
import { type Liveness, livenessOf, ownIdentity, type ProcessIdentity } from './process-identity.ts';
import { backoff, sleep } from './time.ts';

const HEARTBEAT_MS = 10_000;
/** A holder that cannot be seen from here, and is silent for this long, is on a host that died. */
const SILENCE_MS = 120_000;
/** A lock that stays empty for this long was left by a process that was killed as it made it. */
const UNWRITTEN_MS = 3000;

export interface Lock {
  release(): void;
}

export interface NamedLock {
  /** If a live process holds it, a text that is new each time it is taken. */
  holder(): string | undefined;
  try(): Lock | undefined;
  hold<T>(work: () => T | Promise<T>, signal?: AbortSignal): Promise<T>;
  /** As `hold`, for a lock that only saves work: it does not wait for a suspended holder, but works beside it. */
  takeTurn<T>(work: () => T | Promise<T>, signal?: AbortSignal): Promise<T>;
}

export function lockAt(path: string): NamedLock {
  return {
    holder() {
      const holder = holderOf(path);
      return holder?.liveness === 'gone' ? undefined : holder && `held ${holder.line}`;
    },
    try: () => tryLock(path),
    hold: (work, signal) => withLock(path, work, signal),
    async takeTurn(work, signal) {
      for (let tries = 0; ; await sleep(backoff(tries++, 5, 100), signal)) {
        const lock = take(path);
        if (lock) return holding(lock, work);
        if (holderOf(path)?.liveness === 'suspended') return work();
      }
    },
  };
}

let tellOfSuspended: ((note: string) => void) | undefined;
const toldPids = new Set<number>();

/** `listener` hears, once for each, of the suspended processes whose locks this process could not take. */
export function onSuspendedHolder(listener: (note: string) => void): void {
  tellOfSuspended = listener;
}

/**
 * Takes a lock between processes, or gives `undefined` if a live one holds it, even a suspended one.
 * A killed holder's lock is free at once. Libraries that go by age alone offer neither.
 */
export function tryLock(path: string): Lock | undefined {
  const lock = take(path);
  const holder = lock || !tellOfSuspended ? undefined : holderOf(path);
  if (holder?.liveness === 'suspended' && !toldPids.has(holder.pid)) {
    const { pid } = holder;
    toldPids.add(pid);
    tellOfSuspended?.(
      `Another sortie command, process ${pid}, is suspended in the middle of the same work. Resume it (fg, or kill -CONT ${pid}), or end it.`,
    );
  }
  return lock;
}

export async function withLock<T>(path: string, work: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
  for (let tries = 0; ; tries++) {
    const lock = tryLock(path);
    if (lock) return holding(lock, work);
    await sleep(backoff(tries, 5, 100), signal);
  }
}

export async function holding<T>(lock: Lock, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } finally {
    lock.release();
  }
}

function take(path: string): Lock | undefined {
  makePrivateFolder(dirname(path));
  const owner = ownerLine();
  if (!createExclusive(path, owner) && !(removeIfAbandoned(path) && createExclusive(path, owner))) return undefined;
  // The holder's own work will meet whatever is wrong with the disk, and report it.
  const touch = () => unlessFailing(() => utimesSync(path, new Date(), new Date()));
  const heartbeat = setInterval(touch, HEARTBEAT_MS).unref();
  return {
    release() {
      clearInterval(heartbeat);
      if (readTextIfAny(path) === owner) removeIfAny(path);
    },
  };
}

function createExclusive(path: string, content: string): boolean {
  try {
    writeFileSync(path, content, { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (systemCode(error) === 'EEXIST') return false;
    // A full disk lets the file be created, and refuses its content.
    if (readTextIfAny(path) === '') removeIfAny(path);
    throw error;
  }
  // A process that was suspended before it wrote may have lost its empty file.
  return readTextIfAny(path) === content;
}

function removeIfAbandoned(path: string): boolean {
  if (lockAt(path).holder()) return false;
  // Only one process may remove it, or a slow one would remove its successor's lock.
  const guard = `${path}.breaking`;
  if (!createExclusive(guard, ownerLine())) {
    if (holderOf(guard)?.liveness === 'gone') removeIfAny(guard);
    return false;
  }
  try {
    const holder = holderOf(path);
    // A holder may release its lock and exit while it is being looked at, and another may have the lock by now.
    if (holder?.liveness === 'gone' && readTextIfAny(path) === holder.line) removeIfAny(path);
    return true;
  } finally {
    removeIfAny(guard);
  }
}

/** `PID HOST TOKEN ALIVE_AT`, and on Linux `START_TICKS BOOT NAMESPACE [CONTAINER]`. */
function ownerLine(): string {
  const { pid, host, aliveAt, kernel, container } = ownIdentity();
  const ofKernel = kernel ? [kernel.startTicks, kernel.boot, kernel.namespace, container ?? []].flat() : [];
  return `${[pid, host, randomBytes(6).toString('hex'), aliveAt, ...ofKernel].join(' ')}\n`;
}

function holderOf(path: string): { line: string; pid: number; liveness: Liveness } | undefined {
  const line = readTextIfAny(path);
  if (line === undefined) return undefined;
  const touchedAt = unlessMissing(() => statSync(path).mtimeMs) ?? Date.now();
  const identity = parseOwner(line, touchedAt);
  const liveness = identity ? livenessOf(identity) : 'unseen';
  const isSilent = liveness === 'unseen' && Date.now() - touchedAt > (identity ? SILENCE_MS : UNWRITTEN_MS);
  return { line, pid: identity?.pid ?? 0, liveness: isSilent ? 'gone' : liveness };
}

/** Earlier releases wrote only the first three words. */
function parseOwner(line: string, touchedAt: number): ProcessIdentity | undefined {
  if (!/^[1-9]\d* .*\n$/.test(line)) return undefined;
  const [pid, host = '', , aliveAt = touchedAt, startTicks, boot, namespace = '', container] = line
    .slice(0, -1)
    .split(' ');
  const kernel = boot ? { boot, namespace, startTicks: Number(startTicks) } : undefined;
  return { pid: Number(pid), host, aliveAt: Number(aliveAt), kernel, container };
}
