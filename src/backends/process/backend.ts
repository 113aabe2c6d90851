import type { Watcher } from '../../model/progress.ts';
import type { Placement, Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import type { Backend } from '../backend.ts';
import { folderParts } from '../folder/parts.ts';
import { withdrawJob } from '../folder/send.ts';
import { enterScript } from './enter.ts';
import { filesOf, planOf } from './files.ts';
import { insightOf } from './insight.ts';
import type { Machine } from './machine.ts';
import { cancel, judge, observe } from './processes.ts';
import { withoutUnexplainedEnd } from './restart.ts';
import { type Survey, slotsByCores, startWords, survey } from './survey.ts';

export function backendOf(machine: Machine): Backend {
  const { root, site } = machine;
  return {
    supports: { keepsFiles: true, checksOutGit: true, lagSeconds: 0, isThisMachine: machine.isLocal },
    connection: machine.connection,
    scheduler: {
      plan: planOf,
      submit: (job, secrets, watcher) => submit(machine, job, secrets, watcher),
      observe: (jobs, signal) => observe(machine, jobs, signal),
      withdraw: (job) => withdrawJob(root, job).then((placement) => placement && { ...placement, site }),
      cancel: (jobs) => cancel(machine, jobs),
      takeBack: async (...call) => (await import('../folder/take-back.ts')).claimTasks(root, ...call),
      discover: async (signal) => (await import('../folder/discover.ts')).discoverInRoot(root, signal),
    },
    inside: {
      enter: async (job, rank, command, attachment) =>
        (await root.shell()).attach(enterScript(root, job, rank, command), attachment),
      portOpener: async () => machine.openPort,
    },
    insight: insightOf(machine),
    ...folderParts(root, { judge: (job, report) => judge(job, withoutUnexplainedEnd(job, report), 'unknown') }),
  };
}

export async function submit(
  machine: Machine,
  job: Submission,
  secrets: Secrets,
  watcher: Watcher,
  known?: Survey,
): Promise<Placement> {
  const { gpus, sweep, cpus, memoryBytes } = job.spec;
  const needsSurvey = gpus || sweep || (!machine.isLocal && (cpus || memoryBytes));
  // Before the copy, so that a machine that can never run the job says so at once.
  const seen = needsSurvey ? (known ?? (await survey(machine, watcher.signal))) : undefined;
  const words = seen ? startWords(seen, job.spec) : ['0', '0'];
  const placement = await machine.start({ job, secrets, files: filesOf(job) }, words, watcher);
  const slots = seen && slotsByCores(seen, job.spec);
  return slots ? { ...placement, slots } : placement;
}
