import { availableParallelism } from 'node:os';
import type { Gpus, JobSpec } from '../../model/spec.ts';
import { taskCount } from '../../model/sweep.ts';
import { chooseDevices, type Device, freeDevices } from './gpus.ts';

/** For a sweep: `pool.sh` and its words. Without GPUs or a limit, there is a slot for each `cpus` cores. */
export function poolCommand(spec: JobSpec, gpuSlots?: string[]): string[] | undefined {
  if (!spec.sweep) return undefined;
  const byCores = Math.max(1, Math.floor(availableParallelism() / Math.ceil(spec.cpus ?? 1)));
  const size = Math.min(spec.sweep.maxParallel ?? byCores, taskCount(spec));
  return ['pool.sh', ...(gpuSlots ?? Array<string>(size).fill('-'))];
}

/** The devices of a job; or for a sweep, of as many tasks as fit at once. */
export function slotsFor(devices: Device[], gpus: Gpus, spec: JobSpec): Device[][] {
  const slots = [chooseDevices(devices, gpus)];
  const most = Math.min(spec.sweep?.maxParallel ?? Number.POSITIVE_INFINITY, taskCount(spec));
  const free = freeDevices(devices, gpus);
  for (let at = gpus.count; slots.length < most && at + gpus.count <= free.length; at += gpus.count)
    slots.push(free.slice(at, at + gpus.count));
  return slots;
}
