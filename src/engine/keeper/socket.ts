import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import manifest from '../../../package.json' with { type: 'json' };
import { SortieError } from '../../errors.ts';
import { shortHash } from '../../model/id.ts';
import type { Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import { removeIfAny } from '../../system/files.ts';
import { ownTemporaryFolder } from '../../system/folders.ts';
import { withLock } from '../../system/lock.ts';

const PROGRAM = 'keeper.cjs';
/** A keeper that is suspended must not hold up a command. It reads the briefing when it goes on. */
const REPLY_MS = 2000;

/** What a command tells the keeper. It has secret values, so it is never written to a file. */
export interface Briefing {
  jobs: Pick<Submission, 'id' | 'submittedAt' | 'project'>[];
  /** The command's own. */
  env: NodeJS.ProcessEnv;
  cwd: string;
  project: string;
  /** Only from the submission itself: for each of a race's lanes, or for the one job. */
  secrets?: Secrets[];
}

export interface Listener {
  /** Whether a command is in the middle of a briefing. */
  isBusy(): boolean;
  /** Later commands start another keeper. */
  close(): void;
}

/** The jobs for which this process has started a keeper that still lives. That needs a moment before it listens. */
const started = new Set<string>();
/** What this process passes on to its children, other than its environment. */
let inherited: string | undefined;

export async function sendBriefing(home: string, briefing: Briefing): Promise<void> {
  for (const kind of ['service', 'started'] as const) if (await tell(socketOf(home, kind), briefing)) return;
  if (briefing.jobs.every(({ id }) => started.has(id))) return;
  // The library's code lies a folder below the command's.
  const program = ['.', '..'].map((folder) => join(import.meta.dirname, folder, PROGRAM)).find(existsSync);
  if (!program)
    throw new SortieError('storage', `This job needs ${PROGRAM} of sortie's package.`, 'Do not bundle sortie.');
  const child = spawn(process.execPath, [program, home], {
    env: { ...briefing.env, SORTIE_HOME: home },
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  for (const { id } of briefing.jobs) started.add(id);
  for (const event of ['exit', 'error']) child.on(event, () => briefing.jobs.map(({ id }) => started.delete(id)));
  child.stdin.on('error', () => {}).end(JSON.stringify(briefing));
  child.unref();
}

/**
 * Makes this process the one that commands brief. If it has a `briefing` of its own and there is a keeper already,
 * it passes that on instead, and gives `undefined`.
 */
export async function listen(
  home: string,
  take: (briefing: Briefing) => void,
  briefing?: Briefing,
): Promise<Listener | undefined> {
  const path = socketOf(home, briefing ? 'started' : 'service');
  // With no socket, as when /tmp is full, each keeper has just the jobs that it was started for.
  const alone = { isBusy: () => false, close() {} };
  if (!path) return alone;
  return withLock(`${path}.lock`, async () => {
    if (briefing && (await tell(path, briefing))) return undefined;
    let callers = 0;
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      callers++;
      socket.on('error', () => {}).on('close', () => callers--);
      json(socket.iterator({ destroyOnReturn: false })).then(
        (heard) => {
          take(heard as Briefing);
          socket.end('\n');
        },
        () => socket.destroy(),
      );
    });
    removeIfAny(path);
    await once(server.listen(path).unref(), 'listening');
    const { ino } = statSync(path);
    // `server.close` would remove the socket of a keeper that has taken this one's place.
    const close = (): void => void (statSync(path, { throwIfNoEntry: false })?.ino === ino && removeIfAny(path));
    return { isBusy: () => callers > 0, close };
  }).catch(() => alone);
}

/** Gives false if no keeper is there, or if it exits before it has taken the jobs. */
function tell(path: string | undefined, briefing: Briefing): Promise<boolean> | false {
  if (!path || !existsSync(path)) return false;
  return new Promise((resolve) => {
    const socket = connect(path).end(JSON.stringify(briefing));
    const settle = (isTold: boolean) => (): void => {
      resolve(isTold);
      socket.destroy();
    };
    socket.setTimeout(REPLY_MS, settle(true)).on('data', settle(true));
    socket.on('error', settle(false)).on('close', settle(false));
  });
}

/**
 * Each machine that shares a state folder has its own keeper, and so has each version of sortie. Jobs and downloads
 * inherit a keeper's umask, limits and group, so one that a command has started serves only commands with the same.
 */
function socketOf(home: string, kind: 'service' | 'started'): string | undefined {
  const { path, isPrivate } = ownTemporaryFolder();
  if (kind === 'started')
    inherited ??= `${process.getgid?.()} ${spawnSync('/bin/sh', ['-c', 'umask; ulimit -a'], { env: {} }).stdout}`;
  const name = shortHash(home, manifest.version, kind === 'started' && inherited);
  return isPrivate ? join(path, `keeper-${name}`) : undefined;
}
