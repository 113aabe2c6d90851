import { setMaxListeners } from 'node:events';
import { delimiter, join, resolve } from 'node:path';
import type { Backend } from '../backends/backend.ts';
import { findPlaces, type Places, type Surroundings } from '../config/places.ts';
import { messageOf, SortieError, systemCode } from '../errors.ts';
import { Ledger } from '../ledger/ledger.ts';
import { asOneJob, findJob } from '../ledger/lookup.ts';
import type { Cluster } from '../model/cluster.ts';
import { shortHash } from '../model/id.ts';
import { needsKeeper } from '../model/needs.ts';
import type { LedgerRecord } from '../model/pipeline.ts';
import type { Watcher } from '../model/progress.ts';
import type { JobRecord } from '../model/record.ts';
import type { JobSpec, Secrets } from '../model/spec.ts';
import { sweepIdOf } from '../model/tasks.ts';
import type { NamedLock } from '../system/lock.ts';
import type { Clock } from '../system/time.ts';
import { groupBy } from '../text/groups.ts';
import { retryingForHostTypes } from './host-changed.ts';
import { type Runtime, realRuntime } from './runtime.ts';

/** What every function of the library takes. */
export interface Options extends Watcher, Surroundings {
  /** Whether ssh may ask for a password or a second factor on the terminal. By default it may not. */
  interactive?: boolean;
  /** Asked before a job that needs confirming is submitted. Without it, such a job is refused. */
  confirm?: (summary: string) => boolean | Promise<boolean>;
  /** Says that the caller will not wait for the job. A cluster that cannot keep the job's files then refuses it. */
  detached?: boolean;
}

/** `log` gets what is worth a line in the keeper's log, but no note to a user. */
type Settings = Options & {
  login?: boolean;
  changesNothing?: boolean;
  runtime?: Runtime;
  log?: (text: string) => void;
};

/**
 * - `send`: held while a process sends the job. If it is free and the job is still `submitting`, that process died.
 * - `keeper`: by the keeper that has the job. `service`: by a machine's `keeper --foreground`.
 * - `attached`: by a command that follows or downloads the job. `fetch`: by the keeper, while it does.
 * - `query`: while a cluster is asked. `pull`, `on-pull`: while the job's outputs are written, or `on_pull` runs.
 * - `stage`: while earlier jobs' files are brought to a job's cluster.
 * - `adopt`: while jobs that were found on clusters are recorded.
 */
type LockKind = 'send' | 'keeper' | 'service' | 'attached' | 'fetch' | 'query' | 'pull' | 'on-pull' | 'stage' | 'adopt';

/** What one call of the library works with. */
export class Context {
  readonly places: Places;
  readonly env: NodeJS.ProcessEnv;
  readonly ledger: Ledger;
  readonly watcher: Watcher;
  readonly signal: AbortSignal | undefined;
  readonly options: Settings;
  readonly runtime: Runtime;
  readonly clock: Clock;
  private readonly backends: Map<string, Promise<Backend>>;

  constructor(options: Settings, parent?: Context) {
    this.options = options;
    this.runtime = options.runtime ?? realRuntime;
    this.clock = this.runtime.clock;
    this.env = options.env ?? process.env;
    this.places = parent?.places ?? findPlaces(options);
    this.backends = parent?.backends ?? new Map();
    this.signal = options.signal;
    // Every request in flight listens to it.
    if (this.signal) setMaxListeners(0, this.signal);
    this.watcher = { onNote: options.onNote, onProgress: options.onProgress, signal: options.signal };
    this.ledger = new Ledger(this.places.home, (note) => this.note(note), this.runtime);
  }

  /** The same context, for work that can also be stopped apart from the whole. */
  alsoStoppedBy(signal: AbortSignal): Context {
    const either = this.signal ? AbortSignal.any([this.signal, signal]) : signal;
    return new Context({ ...this.options, signal: either }, this);
  }

  /** The same context, for tidying up after an interruption. */
  unstoppable(): Context {
    return new Context({ ...this.options, signal: undefined }, this);
  }

  reportingTo(watcher: Omit<Watcher, 'signal'>): Context {
    return new Context({ ...this.options, ...watcher }, this);
  }

  /** The same context, for work that may come to the same note for each of several clusters. */
  notingOnce(): Context {
    const told = new Set<string>();
    return this.reportingTo({ onNote: (note) => told.size < told.add(note).size && this.note(note) });
  }

  get mayPrompt(): boolean {
    return Boolean(this.options.interactive);
  }

  note(text: string): void {
    this.options.onNote?.(text);
  }

  log(text: string): void {
    this.options.log?.(text);
  }

  lock(kind: LockKind, name: string): NamedLock {
    return this.runtime.lockAt(join(this.places.home, 'locks', `${kind}-${name}`));
  }

  /** Sees to it that the keeper has those of these jobs that need it. Only a job's submission gives `secrets`. */
  async briefKeeper(records: JobRecord[], secrets?: Secrets[]): Promise<void> {
    const { runtime, env, places } = this;
    const jobs = records
      .filter(needsKeeper)
      .map(({ id, submittedAt, project }) => ({ id: sweepIdOf(id), submittedAt, project }))
      // A submission that is under way briefs the keeper itself.
      .filter(({ id }) => !this.lock('keeper', id).holder() && (secrets || !this.lock('send', id).holder()));
    if (jobs.length) await runtime.brief(places.home, { jobs, env, cwd: places.cwd, project: places.project, secrets });
  }

  /** For a pipeline, it gives the last step. */
  find(id: string | undefined): JobRecord {
    return asOneJob(this.ledger, this.findWhole(id));
  }

  findWhole(id: string | undefined): LedgerRecord {
    return findJob(this.ledger, this.places.project, id);
  }

  /**
   * The cluster as a new job's record should keep it. Its backend, with its open connections, stays the same.
   * Only a real submission gives `spec`.
   */
  async survey(cluster: Cluster, spec?: JobSpec): Promise<Cluster> {
    const backend = this.backend(cluster);
    const surveyed = (await (await backend).connection.survey?.(this.signal, spec)) ?? cluster;
    this.backends.set(clusterKey(surveyed), backend);
    return surveyed;
  }

  backend(cluster: Cluster): Promise<Backend> {
    const key = clusterKey(cluster);
    const known = this.backends.get(key);
    if (known) return known;
    const backend = this.runtime.openBackend(cluster, {
      home: this.places.home,
      env: 'queues' in cluster ? withAbsolutePaths(this.env, this.places.cwd) : this.env,
      prompting: { allowed: this.mayPrompt, login: this.options.login },
      isDetached: this.options.detached,
      onNote: (note) => this.note(note),
    });
    this.backends.set(key, backend);
    // A failure may pass, so the next call tries again.
    backend.catch(() => this.backends.delete(key));
    return backend;
  }
}

/** Runs a library call. Each one looks after the jobs that need this machine, and makes a failure of this machine's disk a `SortieError`. */
export async function withContext<T>(options: Settings, work: (context: Context) => Promise<T>): Promise<T> {
  try {
    const context = new Context(options);
    if (!options.changesNothing) await context.briefKeeper(context.ledger.tended());
    return await retryingForHostTypes(() => work(context));
  } catch (error) {
    throw asStorageError(error) ?? error;
  }
}

/** The keeper serves commands from many folders, so its own says nothing of where relative entries lead. */
function withAbsolutePaths(env: NodeJS.ProcessEnv, cwd: string): NodeJS.ProcessEnv {
  const absolute = (path: string): string => path && resolve(cwd, path);
  const [PATH, KUBECONFIG] = [env.PATH, env.KUBECONFIG].map((list) =>
    list?.split(delimiter).map(absolute).join(delimiter),
  );
  return { ...env, PATH, KUBECONFIG };
}

export function clusterKey(cluster: Cluster): string {
  return shortHash(cluster);
}

export function groupByCluster<T extends JobRecord>(records: T[]): { cluster: Cluster; records: T[] }[] {
  const groups = groupBy(records, ({ cluster }) => clusterKey(cluster));
  return [...groups.values()].map((own) => ({ cluster: own[0].cluster, records: own }));
}

export function asStorageError(error: unknown): SortieError | undefined {
  if (!(error instanceof Error) || !('syscall' in error)) return undefined;
  const full = systemCode(error) === 'ENOSPC' || systemCode(error) === 'EDQUOT';
  const hint = full ? 'Free some space on this machine, and try again.' : 'Check that path, and SORTIE_HOME.';
  return new SortieError('storage', messageOf(error), hint, { cause: error });
}
