import type { SlurmCluster } from '../../../model/cluster.ts';
import { ownNameOf } from '../../../model/native-name.ts';
import { compact, sectionNamed } from '../../../transport/shell.ts';
import type { Backend, Surroundings } from '../../backend.ts';
import type { Root } from '../../folder/root.ts';
import { batchBackend } from '../backend.ts';
import type { Dialect } from '../dialect.ts';
import type { LoginNode } from '../login-node.ts';
import { acceptedIn, lookalikeWarnings, lookIntoRefusal, setbackIn } from './answers.ts';
import arrays from './arrays.sh?raw';
import { FIND_SLURM, siteOption } from './commands.ts';
import { slurmInside } from './inside.ts';
import { slurmInsight } from './insight/index.ts';
import { isWarnedByTerm, mayRequeue } from './own-options.ts';
import { queueScript, readQueue } from './queue.ts';
import { dryRunScript, renderRequest } from './request.ts';
import { resubmitScript } from './resubmit.ts';
import { loggedOutcome } from './states.ts';

export function open(cluster: SlurmCluster, surroundings: Surroundings): Backend {
  return batchBackend(cluster, surroundings, (root, loginNode) => slurmDialect(cluster, root, loginNode));
}

function slurmDialect(cluster: SlurmCluster, root: Root, loginNode: () => Promise<LoginNode>): Dialect {
  return {
    name: 'Slurm',
    submitCommand: 'sbatch',
    prelude: FIND_SLURM,
    render: (job) => renderRequest(cluster, job),
    acceptedIn,
    setbackIn,
    queueScript,
    readQueue,
    cancelScript: (job) =>
      ownNameOf(job.spec)
        ? `find_jobs ${job.id}\ncancel_ids $listed\n`
        : `query scancel ${siteOption(job)}--user="$(id -un)" --name=${job.id} || fail "scancel failed."\n`,

    warningsIn: (reply) => lookalikeWarnings(sectionNamed(reply, 'variables')?.words ?? []),
    async remedy({ spec }, refusal) {
      const { respelled, hint } = await lookIntoRefusal(cluster, root, spec, refusal);
      return { dialect: respelled && slurmDialect(respelled, root, loginNode), hint };
    },
    loggedOutcome,
    logsWarningAsCancel: isWarnedByTerm,
    hasDependencies: true,
    arrays: compact(arrays),
    requeue: { mayRequeue, nextAttemptScript: (owed, isRemote) => resubmitScript(cluster, owed, isRemote) },
    dryRunScript: (job) => dryRunScript(cluster, job),
    listQueue: (jobs) =>
      FIND_SLURM +
      [...new Set(jobs.map(siteOption))]
        .map((site) => `query squeue ${site}--me --all --noheader -o '%A|%F|%Z|%o'`)
        .join(' && '),
    insight: slurmInsight(cluster, root),
    inside: slurmInside(cluster, root, loginNode),
    load: {
      async loadDriver(plan) {
        if (plan.workload.kind !== 'sleeper') return undefined;
        return new (await import('./load/driver.ts')).SlurmLoad(cluster, root, plan, plan.workload.seconds);
      },
    },
  };
}
