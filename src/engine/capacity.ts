import { type Config, loadConfig } from '../config/index.ts';
import { isSetback } from '../errors.ts';
import type { Capacity, JobCounts } from '../model/capacity.ts';
import type { Cluster } from '../model/cluster.ts';
import { refusalOf } from '../model/race.ts';
import type { JobRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { type ClusterResult, namedOrConfigured } from './clusters.ts';
import { type Context, type Options, withContext } from './context.ts';
import { withDeadline } from './deadline.ts';
import { reach } from './reach.ts';
import { refresh } from './reconcile/observe.ts';

const TIMEOUT_SECONDS = 5;

export interface ClustersOptions extends Options {
  /** How long each cluster has to answer. By default 5. */
  timeoutSeconds?: number;
}

/** What is `null` could not be seen: `error` or `notes` says why. Only Kubernetes has `clusterQueues` and `nodes`. */
export interface ClusterReport extends ClusterResult, Required<Omit<Capacity, 'jobs'>> {
  type: Cluster['type'];
  jobs: JobCounts | null;
}

/** How busy each cluster is, by default every configured one. It never prompts. */
export function clusters(names: string[] = [], options: ClustersOptions = {}): Promise<ClusterReport[]> {
  return withContext({ ...options, interactive: false }, (context) => {
    const config = loadConfig(options);
    return Promise.all(
      namedOrConfigured(config, names).map((cluster) => reportOn(context, config, cluster, options.timeoutSeconds)),
    );
  });
}

async function reportOn(
  context: Context,
  config: Config,
  cluster: Cluster,
  seconds = TIMEOUT_SECONDS,
): Promise<ClusterReport> {
  const head = { cluster: cluster.name, type: cluster.type };
  const unseen = { gpus: null, queues: null, clusterQueues: null, nodes: null };
  try {
    const ask = async (inner: Context): Promise<ClusterReport> => {
      const { jobs, ...seen } = await (await reach(inner, config, cluster)).insight.capacity(inner.signal);
      return { ...head, ok: true, ...unseen, ...seen, jobs: jobs ?? (await recordedJobs(inner, cluster)) };
    };
    return await withDeadline(context, cluster.name, seconds, ask, 'If it is only slow, give it a longer --timeout.');
  } catch (error) {
    if (!isSetback(error)) throw error;
    return { ...head, ok: false, error: refusalOf(error), ...unseen, jobs: null, notes: [] };
  }
}

async function recordedJobs(context: Context, { name, pollSeconds }: Cluster): Promise<JobCounts> {
  const here = (): JobRecord[] =>
    context.ledger.open().filter(({ cluster, status }) => cluster.name === name && !isFinal(status.state));
  await refresh(context, here(), pollSeconds * 1000);
  const records = here();
  const running = records.filter(({ status }) => status.state === 'running').length;
  return { running, waiting: records.length - running };
}
