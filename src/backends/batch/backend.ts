import { usageError } from '../../errors.ts';
import { mostAttempts } from '../../model/attempts.ts';
import { shortHash } from '../../model/id.ts';
import type { Run } from '../../model/run.ts';
import { firstUnsent } from '../../model/tasks.ts';
import { lazy } from '../../text/lazy.ts';
import type { Backend, Insight, Scheduler, Surroundings } from '../backend.ts';
import { describeDisk, diskFindings, scratchRoot } from '../folder/disk.ts';
import { sharedDiskGates } from '../folder/gates.ts';
import { folderParts } from '../folder/parts.ts';
import { missingPathsOn } from '../folder/paths.ts';
import { askRoot, type Root } from '../folder/root.ts';
import { withdrawJob } from '../folder/send.ts';
import { cancelScript } from './cancel.ts';
import type { Batch, BatchCluster, Dialect } from './dialect.ts';
import { holdImage } from './images.ts';
import { findLoginNode, type LoginNode } from './login-node.ts';
import { judge, observe } from './observe.ts';
import { objections, sendRest, submit } from './submit.ts';
import { takeBack } from './take-back.ts';

/** A cluster whose jobs are submitted on a login node, and live in folders on a disk that all nodes share. */
export function batchBackend(
  cluster: BatchCluster,
  surroundings: Surroundings,
  dialectFor: (root: Root, loginNode: () => Promise<LoginNode>) => Dialect,
): Backend {
  const loginNode = lazy((): Promise<LoginNode> => findLoginNode(cluster, dialect.submitCommand, surroundings));
  const root: Root = {
    cluster: cluster.name,
    template: cluster.root,
    access: cluster.rootAccess,
    loginSetup: cluster.loginSetup,
    identity: shortHash(cluster.ssh, cluster.sshConfig, cluster.root),
    home: surroundings.home,
    lagSeconds: cluster.diskLagSeconds,
    shell: async () => (await loginNode()).shell,
  };
  const dialect = dialectFor(root, loginNode);
  const batch = { cluster, root, dialect };
  const cannotEnter = async (): Promise<never> => lacks(batch, 'enter a job', 'Log in to its node with ssh.');
  return {
    ...folderParts(root, { judge: (...evidence) => judge(batch, ...evidence), listQueue: dialect.listQueue }),
    supports: { keepsFiles: true, checksOutGit: true, lagSeconds: root.lagSeconds },
    connection: {
      async connect(signal) {
        await (await loginNode()).master?.ensure(signal);
      },
      openAhead: async (signal) => (await root.shell()).openAhead?.(signal),
      disconnect: async () => (await loginNode()).master?.close() ?? false,
      passesEnvironment: async () => !(await loginNode()).master,
    },
    scheduler: schedulerOf(batch),
    gates: sharedDiskGates(root),
    inside: dialect.inside ?? { enter: cannotEnter, portOpener: cannotEnter },
    insight: insightOf(batch),
    load: dialect.load,
  };
}

function schedulerOf(batch: Batch): Scheduler {
  const { cluster, root, dialect } = batch;
  return {
    plan(job) {
      if (job.spec.sweep && !dialect.arrays) lacks(batch, 'run a sweep', 'Submit each task as a job.');
      if (mostAttempts(job.spec) && !dialect.requeue) lacks(batch, 'requeue', 'Leave out --requeue and --retries.');
      const { text, notes } = dialect.render(job);
      return { text, notes };
    },
    submit: (job, secrets, watcher) => submit(batch, job, secrets, watcher),
    observe: (jobs, signal) => observe(batch, jobs, signal),
    withdraw: (job) => withdrawJob(root, job),
    async cancel(jobs) {
      await askRoot(root, cancelScript(batch, jobs));
    },
    hold: (job, watcher) => holdImage(batch, job, watcher),
    sendRest: (sweep, signal) => sendRest(batch, sweep, signal),
    takeBack: (sweep, tasks, signal) => takeBack(batch, sweep, tasks, signal),
    dependableIds: (earlier) => (dialect.hasDependencies ? dependableIds(cluster, earlier) : undefined),
    discover: async (signal) => (await import('../folder/discover.ts')).discoverInRoot(root, signal),
  };
}

function dependableIds({ type, name, ssh }: BatchCluster, earlier: Run): string[] | undefined {
  const { cluster, placement, task } = earlier;
  const isHere = cluster.type === type && cluster.name === name && cluster.ssh === ssh;
  if (!isHere || !placement || placement.site || firstUnsent(earlier) !== undefined) return undefined;
  return ((task === undefined && placement.arrays) || [placement]).map(({ nativeId }) => nativeId);
}

function insightOf(batch: Batch): Insight {
  const { root, dialect } = batch;
  return {
    diagnose: async () => ({ outlook: 'unknown', facts: [], advice: [] }),
    capacity: async () => ({ gpus: [], queues: [], notes: [`sortie cannot read ${dialect.name}'s capacity.`] }),
    ...dialect.insight,
    check: async (signal) => [
      ...((await dialect.insight?.check(signal)) ?? []),
      ...diskFindings(await describeDisk(root, signal), true),
    ],
    objections: (job, signal) => objections(batch, job, signal),
    missingPaths: (_job, paths, signal) => missingPathsOn(root, paths, signal),
    async suggestSettings(signal): Promise<Record<string, string>> {
      const scratch = scratchRoot(await describeDisk(root, signal));
      return scratch ? { root: scratch } : {};
    },
  };
}

function lacks({ dialect }: Batch, ability: string, hint: string): never {
  throw usageError(`sortie cannot ${ability} on ${dialect.name}.`, hint);
}
