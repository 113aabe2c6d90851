import type { QueueLoad } from '../../model/capacity.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import type { Run } from '../../model/run.ts';
import type { Status } from '../../model/status.ts';
import { countOf } from '../../text/format.ts';
import { type Machine, nameOf } from './machine.ts';
import { type Device, listOf, ofType, type Survey, survey } from './survey.ts';

/** `turn` is what `queue.sh` last counted. A sweep's task has none while it waits only for its sweep's other tasks. */
export function waitingStatus({ isLocal, site }: Machine, { spec }: Run, turn: string[]): Status {
  const queued = { state: 'queued', attempt: 1 } as const;
  if (!turn.length || !spec.gpus) return { ...queued, waitReason: 'limit', detail: 'It waits for a free slot.' };
  const [held = 0, outside = 0, ahead = 0] = turn.map(Number);
  const causes = [
    held > 0 && `other jobs hold ${countOf(held, 'GPU')}`,
    outside > 0 && `programs outside sortie use ${countOf(outside, 'GPU')}`,
    ahead > 0 && `it is behind ${countOf(ahead, 'job')}`,
  ].filter(Boolean);
  const wanted = `${countOf(spec.gpus.count, 'GPU')} on ${isLocal ? 'this machine' : site}`;
  const detail = `It waits for ${wanted}: ${causes.join(', and ') || 'nvidia-smi shows too few'}.`;
  return { ...queued, waitReason: ahead ? 'priority' : 'resources', detail };
}

/** For a job that waits or was refused, by the GPUs as they are now. */
export async function diagnose(
  machine: Machine,
  { spec: { gpus }, status }: Run,
  signal?: AbortSignal,
): Promise<Diagnosis> {
  const outlook = status.state === 'failed' ? 'no' : 'yes';
  if (!gpus) return { outlook, facts: [], advice: [] };
  const { devices } = await survey(machine, signal);
  const fitting = ofType(devices, gpus);
  const facts = [`${nameOf(machine)} has these GPUs: ${listOf(devices)}.`];
  if (fitting.length < gpus.count) {
    const change = fitting.length ? `Ask for --gpus ${fitting.length} or fewer` : 'Change or leave out --gpus';
    return { outlook: 'no', facts, advice: [`${change}, or name a cluster with --on.`] };
  }
  if (outlook === 'no' || fitting.filter(({ user }) => user !== 'outside').length >= gpus.count)
    return { outlook, facts, advice: [] };
  return { outlook: 'blocked', facts, advice: ['It starts once programs outside sortie end. nvidia-smi lists them.'] };
}

/** A machine with GPUs is one queue, which has the jobs of all its users. */
export function queuesOf({ machine, devices }: Survey): QueueLoad[] {
  const [totalGpus, freeGpus] = [devices.length, devices.filter(({ user }) => !user).length];
  const gpus = { usedGpus: totalGpus - freeGpus, freeGpus, totalGpus };
  const jobs = { running: countJobs(devices, 'holders'), waiting: countJobs(devices, 'waiters') };
  return totalGpus ? [{ name: machine.site, open: true, maxSeconds: null, ...jobs, ...gpus }] : [];
}

/** How many jobs hold, or wait for, any of these GPUs. */
export function countJobs(devices: Device[], role: 'holders' | 'waiters'): number {
  return new Set(devices.flatMap((device) => device[role])).size;
}
