import { isSetback, type SortieError } from '../../../errors.ts';
import { type JobCounts, sum, sumByType } from '../../../model/capacity.ts';
import type { Run } from '../../../model/run.ts';
import {
  type Backend,
  type Finding,
  type Insight,
  type JobFiles,
  type Observation,
  type Scheduler,
  Unconfirmed,
} from '../../backend.ts';
import type { Gates } from '../../gates.ts';
import { submit } from '../backend.ts';
import { planOf } from '../files.ts';
import type { Member } from './backend.ts';
import { choose } from './choose.ts';
import { blame, type Fleet, joined } from './fleet.ts';

/** Several machines as one cluster. A call about a job goes to that job's machine, and any other to all of them. */
export function fleetBackend(fleet: Fleet): Backend {
  const [first] = fleet.all;
  return {
    supports: first.supports,
    connection: {
      connect: (signal) => fleet.connect(signal),
      disconnect: async () =>
        (await Promise.all(fleet.all.map(({ connection }) => connection.disconnect()))).includes(true),
    },
    scheduler: schedulerOf(fleet),
    files: filesOf(fleet),
    gates: gatesOf(fleet),
    inside: {
      enter: (job, ...rest) => fleet.of(job).inside.enter(job, ...rest),
      portOpener: (job, rank) => fleet.of(job).inside.portOpener(job, rank),
    },
    secrets: {
      storeSecret: async (...call) =>
        throwIfAny((await fleet.ask(({ secrets }) => secrets.storeSecret(...call))).errors),
      missingSecrets: async (...call) => union(await fleet.ask(({ secrets }) => secrets.missingSecrets(...call))),
    },
    insight: insightOf(fleet),
    openLoginNode: first.openLoginNode,
  };
}

function schedulerOf(fleet: Fleet): Scheduler {
  return {
    plan: planOf,
    async submit(job, secrets, watcher) {
      const earlier = fleet.find(job);
      // Also if files were staged for it there.
      if (earlier) return earlier.scheduler.submit(job, secrets, watcher);
      const [member, seen] = await choose(fleet, job, watcher);
      fleet.assign(job, member);
      return submit(member.machine, job, secrets, watcher, seen).catch((error) => {
        // The job did not get there, so a later try may go elsewhere.
        if (isSetback(error) && error.kind === 'unreachable' && !(error instanceof Unconfirmed)) fleet.forget(job);
        throw error;
      });
    },
    async observe(jobs, signal) {
      const seen = new Map<Run, Observation>();
      const ask = async ([member, own]: [Member, Run[]]): Promise<void> => {
        const answers = await member.scheduler.observe(own, signal).catch((error) => {
          const { kind, message, hint } = blame(member, error);
          return own.map(({ status }) => ({ status, staleBecause: kind === 'login' ? `${message} ${hint}` : message }));
        });
        for (const [index, job] of own.entries()) seen.set(job, answers[index] as Observation);
      };
      await Promise.all([...fleet.group(jobs.filter((job) => fleet.find(job)))].map(ask));
      return jobs.map((job) => seen.get(job) ?? { status: job.status, absent: true });
    },
    withdraw: async (job) => fleet.find(job)?.scheduler.withdraw(job),
    takeBack: async (sweep, ...rest) => (await fleet.find(sweep)?.scheduler.takeBack?.(sweep, ...rest)) ?? [],
    async cancel(jobs) {
      const send = ([member, own]: [Member, Run[]]): Promise<SortieError[]> =>
        member.scheduler.cancel(own).then(
          () => [],
          (error) => [blame(member, error)],
        );
      throwIfAny((await Promise.all([...fleet.group(jobs)].map(send))).flat());
    },
    async discover(signal, wanted) {
      const { answers, errors } = await fleet.ask(({ scheduler }) => scheduler.discover(signal));
      if (!wanted) for (const { message } of errors) fleet.surroundings.onNote(`${message}\nIts jobs are not found.`);
      return answers.flat();
    },
  };
}

function filesOf(fleet: Fleet): JobFiles {
  return {
    upload: async (...call) => Math.max(...(await fleet.ask(({ files }) => files.upload(...call))).answers),
    watch: (job, ...rest) => fleet.of(job).files.watch(job, ...rest),
    readLog: (job, ...rest) => fleet.of(job).files.readLog(job, ...rest),
    openOutputs: (job, signal) => fleet.of(job).files.openOutputs(job, signal),
    openTaskOutputs: (sweep, ...rest) => fleet.of(sweep).files.openTaskOutputs(sweep, ...rest),
    openDisks: async () => (await import('./disks.ts')).fleetDisks(fleet),
    async remove(jobs, guard) {
      const groups = fleet.group(jobs);
      // One at a time, as they may share a disk. A machine with none of these jobs may still have unused uploads.
      for (const member of new Set([...groups.keys(), ...fleet.all])) {
        const own = groups.get(member) ?? [];
        try {
          await member.files.remove(own, guard);
          for (const job of own) fleet.forget(job);
        } catch (caught) {
          const error = blame(member, caught);
          if (own.length && !guard) throw error;
          for (const { id } of own) guard?.onKept(id, 'it could not be removed', error);
        }
      }
    },
    async folderUsers(jobs, live, signal) {
      const ask = async ([member, own]: [Member, Run[]]) =>
        (await member.files.folderUsers?.(own, live, signal).catch((error) => {
          const user = `its machine could not say what uses its folder (${blame(member, error).message})`;
          return own.map(({ id }) => ({ of: id, user, isJob: false }));
        })) ?? [];
      return (await Promise.all([...fleet.group(jobs)].map(ask))).flat();
    },
  };
}

function gatesOf(fleet: Fleet): Gates {
  return {
    watch: (job, signal) => fleet.of(job).gates.watch(job, signal),
    look: (job, signal) => fleet.of(job).gates.look(job, signal),
    open: (job, ...rest) => fleet.of(job).gates.open(job, ...rest),
    keepOpen: (job) => fleet.of(job).gates.keepOpen(job),
    async discard(job) {
      await fleet.find(job)?.gates.discard(job);
      fleet.forget(job);
    },
  };
}

function insightOf(fleet: Fleet): Insight {
  return {
    async check(signal) {
      const { answers, errors } = await fleet.ask(async ({ insight, machine }) =>
        (await insight.check(signal)).map((finding) => ({
          ...finding,
          message: `${machine.site}: ${finding.message}`,
        })),
      );
      const down = errors.map(
        ({ message, hint }): Finding => ({ subject: 'machine', level: 'warning', message, hint }),
      );
      return [...answers.flat(), ...down];
    },
    async objections(job, signal) {
      const { answers, errors } = await fleet.ask(async ({ insight }) => (await insight.objections(job, signal)) ?? []);
      if (answers.some((objections) => !objections.length)) return [];
      throwIfAny(errors);
      return answers.flat();
    },
    missingPaths: async (...call) =>
      union(await fleet.ask(async ({ insight }) => (await insight.missingPaths(...call)) ?? [])),
    async diagnose(job, signal) {
      const member = fleet.find(job);
      return member ? member.insight.diagnose(job, signal) : { outlook: 'no', facts: [], advice: [] };
    },
    async capacity(signal) {
      const { answers, errors } = await fleet.askBriefly(({ insight }, own) => insight.capacity(own), signal);
      const count = (state: keyof JobCounts): number => sum(answers.map(({ jobs }) => jobs?.[state] ?? 0));
      return {
        jobs: { running: count('running'), waiting: count('waiting') },
        gpus: sumByType(answers.flatMap(({ gpus }) => gpus ?? [])),
        queues: answers.flatMap(({ queues }) => queues ?? []),
        notes: errors.map(({ message }) => message),
      };
    },
  };
}

function union({ answers }: { answers: string[][] }): string[] {
  return [...new Set(answers.flat())];
}

function throwIfAny(errors: SortieError[]): void {
  if (errors.length) throw joined(errors);
}
