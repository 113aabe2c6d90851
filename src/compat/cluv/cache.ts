import { appendFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { parse, stringify } from 'yaml';
import { messageOf, usageError } from '../../errors.ts';
import { findPlaces } from '../../index.ts';
import { shortHash } from '../../model/id.ts';
import { readTextIfAny, writeAtomically } from '../../system/files.ts';
import { makePrivateFolder } from '../../system/folders.ts';
import { withLock } from '../../system/lock.ts';
import type { Where } from '../front-end.ts';
import type { Settings } from './settings.ts';

/** PyYAML's dialect, in which a time is not a text. */
const DIALECT = { version: '1.1' } as const;

/** The project whose cache it is. */
export interface Owner {
  settings: Settings;
  options: Where;
}

type Time = Date | string;
type ByCluster<T> = Record<string, T | undefined> | null;

interface ClusterState {
  checked_out_git_commit?: string | null;
  last_uv_sync_git_commit?: string | null;
  /** Results that were last changed before this have been fetched. */
  last_fetch_watermark?: Time | null;
}

/** cluv's `cluv_cache.yaml`, which its Hydra launcher goes on using. Other keys are kept as they are. */
export interface Cache {
  project_states?: ByCluster<ClusterState>;
  disabled_clusters?: ByCluster<{ disabled_at: Time; disabled_until: Time | null }>;
}

/** A line of cluv's `jobs.jsonl`. */
export interface JobLine {
  job_id: number;
  cluster: string;
  job_script: string;
  git_commit: string;
  submitted_at: string;
  sbatch_args: string[];
  program_args: string[];
  n_chunks: number | null;
}

export function readCache(project: Owner): Cache {
  const file = join(folderOf(project), 'cluv_cache.yaml');
  try {
    const cache = parse(readTextIfAny(file) ?? '', DIALECT) ?? {};
    if (typeof cache === 'object' && !Array.isArray(cache)) return cache;
    throw new Error('It is not a table.');
  } catch (error) {
    throw usageError(`${file} cannot be read: ${messageOf(error)}`, 'Remove it, and disable clusters again.');
  }
}

export function changeCache(project: Owner, change: (cache: Cache) => Cache): Promise<void> {
  const file = join(folderOf(project), 'cluv_cache.yaml');
  return withLock(lockFor(project, file), () => {
    const cache = readCache(project);
    // The dialect writes some times without their zone, and cluv cannot compare those.
    const zoned = (_: unknown, value: unknown) => (value instanceof Date ? value.toISOString() : value);
    writeAtomically(file, stringify({ ...cache, ...change(cache) }, zoned, DIALECT));
  });
}

export function noteState(project: Owner, cluster: string, state: ClusterState): Promise<void> {
  return changeCache(project, ({ project_states: states }) => ({
    project_states: { ...states, [cluster]: { ...states?.[cluster], ...state } },
  }));
}

/** As in cluv, a line that cannot be read is passed over. */
export function readJobLines(project: Owner): JobLine[] {
  return (readTextIfAny(join(folderOf(project), 'jobs.jsonl')) ?? '').split('\n').flatMap((line) => {
    try {
      const job = JSON.parse(line);
      const isWhole = [job.cluster, job.git_commit, job.submitted_at].every((value) => typeof value === 'string');
      return isWhole && Number.isSafeInteger(job.job_id) ? [job] : [];
    } catch {
      return [];
    }
  });
}

export function addJobLine(project: Owner, job: JobLine): void {
  makePrivateFolder(folderOf(project));
  appendFileSync(join(folderOf(project), 'jobs.jsonl'), `${JSON.stringify(job)}\n`, { mode: 0o600 });
}

export function lockFor({ options }: Owner, ...subject: string[]): string {
  return join(findPlaces(options).home, 'locks', `cluv-${shortHash(...subject)}`);
}

function folderOf({ settings, options: { env } }: Owner): string {
  const usual = join(env.HOME || homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
  return join(env.XDG_CACHE_HOME || usual, 'cluv', basename(join(settings.folder, settings.member)));
}
