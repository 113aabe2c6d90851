import type { Finding } from '../backends/backend.ts';
import { type Config, loadConfig, requireProjectFolder, resolveCluster, resolveUpload } from '../config/index.ts';
import { isSetback, usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import { type Refusal, refusalOf } from '../model/race.ts';
import { takeSnapshot } from '../snapshot/index.ts';
import { snapshotRequest } from './admit/freeze.ts';
import { type Options, withContext } from './context.ts';
import { reach } from './reach.ts';
import { repointJobs } from './repoint.ts';

/** How one cluster of several fared. One that fails does not stop the others. */
export interface ClusterResult {
  cluster: string;
  ok: boolean;
  error?: Refusal;
}

export interface CheckResult extends ClusterResult {
  findings?: Finding[];
}

export interface SyncResult extends ClusterResult {
  /** The size of the folder, and how much had to be sent. */
  files?: number;
  bytes?: number;
  sentBytes?: number;
}

/** Opens the shared connection to each cluster, by default to all. Set `interactive` to let ssh ask for a second factor. */
export function login(names: string[] = [], options: Options = {}): Promise<ClusterResult[]> {
  return withContext({ ...options, login: true }, async (context) => {
    const config = loadConfig(options);
    return onEach(remoteClusters(config, names), async (cluster) => {
      await repointJobs(context, await reach(context, config, cluster), cluster);
      return {};
    });
  });
}

/** Those of these clusters, by default of all, that can be reached with no new login. It contacts none. */
export function connected(names: string[] = [], options: Options = {}): Promise<string[]> {
  return withContext({ ...options, changesNothing: true }, async (context) => {
    const results = await onEach(remoteClusters(loadConfig(options), names), async (cluster) => {
      const loginNode = await (await context.backend(cluster)).openLoginNode?.();
      return { ok: (await loginNode?.isConnected()) ?? true };
    });
    return results.flatMap(({ cluster, ok }) => (ok ? cluster : []));
  });
}

/** Ends the connections that sortie opened. Jobs go on. */
export function logout(names: string[] = [], options: Options = {}): Promise<(ClusterResult & { closed?: boolean })[]> {
  return withContext(options, async (context) => {
    const tended = context.ledger.tended().map(({ id }) => id);
    if (tended.length)
      context.note(`The background process for ${tended.join(', ')} connects again where that needs no prompt.`);
    return onEach(remoteClusters(loadConfig(options), names), async (cluster) => ({
      closed: await (await context.backend(cluster)).connection.disconnect(),
    }));
  });
}

/** Tells whether each cluster, by default every configured one, is ready for jobs. It changes nothing there. */
export function check(names: string[] = [], options: Options = {}): Promise<CheckResult[]> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    return onEach(namedOrConfigured(config, names), async (cluster) => {
      const findings = await (await reach(context, config, cluster)).insight.check(context.signal);
      return { ok: findings.every(({ level }) => level !== 'error'), findings };
    });
  });
}

/** Uploads the folder ahead of time, by default to every configured cluster, so that the next job sends only changes. */
export function sync(names: string[] = [], options: Options = {}): Promise<SyncResult[]> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    return onEach(remoteClusters(config, names), async (cluster) => {
      const settings = resolveUpload(config, cluster.name);
      if (settings.sync !== 'snapshot') {
        context.note(`${cluster.name} is set to sync = "${settings.sync}", so it takes no snapshot.`);
        return {};
      }
      requireProjectFolder(config);
      const backend = await reach(context, config, cluster);
      if (backend.supports.keepsNoSnapshots) {
        context.note(`${cluster.name} has nowhere to keep a snapshot.`);
        return {};
      }
      const snapshot = await takeSnapshot(snapshotRequest(config, cluster, settings), context.watcher);
      return {
        files: snapshot.files,
        bytes: snapshot.bytes,
        sentBytes: await backend.files.upload(snapshot, context.watcher),
      };
    });
  });
}

export function resolveAll(config: Config, names: string[]): Cluster[] {
  return [...new Set(names.flatMap((name) => name.split(',')))].map((name) => resolveCluster(config, name));
}

export function namedOrConfigured(config: Config, names: string[]): Cluster[] {
  return resolveAll(config, names.length ? names : config.clusterNames.length ? config.clusterNames : ['local']);
}

function remoteClusters(config: Config, names: string[]): Cluster[] {
  const chosen = names.length ? names : config.clusterNames.filter((name) => name !== 'local');
  if (!chosen.length)
    throw usageError('No cluster is configured.', 'Name an ssh host, or add one with `sortie init HOST`.');
  return resolveAll(config, chosen);
}

function onEach<T>(
  clusters: Cluster[],
  work: (cluster: Cluster) => Promise<T>,
): Promise<(ClusterResult & Partial<T>)[]> {
  return Promise.all(
    clusters.map(async (cluster) => {
      try {
        return { cluster: cluster.name, ok: true, ...(await work(cluster)) };
      } catch (error) {
        if (!isSetback(error)) throw error;
        return { cluster: cluster.name, ok: false, error: refusalOf(error) } as ClusterResult & Partial<T>;
      }
    }),
  );
}
