import { SortieError } from '../../errors.ts';
import type { Gpus, JobSpec } from '../../model/spec.ts';
import { taskCount } from '../../model/sweep.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { compact, type Section, sectionNamed } from '../../transport/shell.ts';
import { askRoot, rootlessScript } from '../folder/root.ts';
import listing from './gpus.sh?raw';
import { type Machine, nameOf } from './machine.ts';
import script from './survey.sh?raw';
import tickets from './tickets.sh?raw';

export interface Device {
  uuid: string;
  name: string;
  /** `outside` is a program that sortie did not start. */
  user?: 'job' | 'outside';
  /** The tickets of the jobs that hold it, and that wait for it. */
  holders: string[];
  waiters: string[];
}

/** A machine as it is now. `devices` are the GPUs that this user may use. */
export interface Survey {
  machine: Machine;
  cpus: number;
  memoryBytes: number;
  load: number;
  canQueue: boolean;
  devices: Device[];
  reply: Section[];
}

/** `more` is shell text whose marks come in `reply`. */
export async function survey(machine: Machine, signal?: AbortSignal, more = ''): Promise<Survey> {
  const reply = await askRoot(
    machine.root,
    rootlessScript(machine.root) + compact(listing + tickets + script) + more,
    signal,
  );
  const word = (name: string): string | undefined => sectionNamed(reply, name)?.words.join('');
  const rows = (name: string): string[][] => reply.filter((each) => each.name === name).map(({ words }) => words);
  const visible = word('visible')?.split(',').filter(Boolean);
  const devices = rows('gpu')
    .filter(([index, uuid]) => !visible || visible.some((shown) => shown === index || uuid?.startsWith(shown)))
    .map(([, uuid = '', isUsed, ...name]): Device => {
      const inQueue = (verb: string): string[] =>
        rows(verb).flatMap(([ticket = '', of]) => (of === uuid ? ticket : []));
      const user = inQueue('holds').length ? 'job' : isUsed === '1' ? 'outside' : undefined;
      return { uuid, name: name.join(' '), user, holders: inQueue('holds'), waiters: inQueue('wants') };
    });
  const memoryBytes = Number(word('memory') ?? Number.POSITIVE_INFINITY) * 1024;
  const [cpus, load] = [Number(word('cpus')) || 1, Number(word('load') ?? 0)];
  return { machine, cpus, memoryBytes, load, canQueue: word('queues') !== undefined, devices, reply };
}

/** Why the machine can never run the job. For this machine, `config/honoured.ts` has weighed CPUs and memory. */
export function objectionTo({ gpus, cpus = 0, memoryBytes = 0 }: JobSpec, seen: Survey): string | undefined {
  const { machine, devices } = seen;
  const name = nameOf(machine);
  if (!machine.isLocal && cpus > seen.cpus) return `${name} has only ${countOf(seen.cpus, 'CPU')}.`;
  if (!machine.isLocal && memoryBytes > seen.memoryBytes)
    return `${name} has only ${formatBytes(seen.memoryBytes)} of memory.`;
  if (!gpus) return undefined;
  if (!devices.length) return `${name} has no GPUs that nvidia-smi can see.`;
  if (!seen.canQueue) return `${name} needs flock, and a /tmp that you can list and write, to share out its GPUs.`;
  if (ofType(devices, gpus).length >= gpus.count) return undefined;
  return `The job needs ${countOf(gpus.count, `${gpus.type ?? ''} GPU`.trim())}. ${name} has: ${listOf(devices)}.`;
}

export function refusal(objections: string[]): SortieError {
  return new SortieError('rejected', objections.join('\n'), 'Ask for less, or name another cluster with --on.');
}

/** Without GPUs or a limit, a sweep has a slot for each `cpus` cores. */
export function slotsByCores(seen: Survey, { gpus, sweep, cpus = 1 }: JobSpec): number | undefined {
  return sweep && !gpus && !sweep.maxParallel ? Math.max(1, Math.floor(seen.cpus / Math.ceil(cpus))) : undefined;
}

/** The words for `start.sh`. */
export function startWords(seen: Survey, spec: JobSpec): string[] {
  const objection = objectionTo(spec, seen);
  if (objection) throw refusal([objection]);
  const { gpus, sweep } = spec;
  const uuids = gpus ? ofType(seen.devices, gpus).map(({ uuid }) => uuid) : [];
  const room = gpus ? uuids.length / gpus.count : (sweep?.maxParallel ?? slotsByCores(seen, spec) ?? 0);
  const slots = sweep ? Math.min(Math.floor(room), sweep.maxParallel ?? room, taskCount(spec)) : 0;
  return [String(slots), String(gpus?.count ?? 0), ...uuids];
}

/** Case and punctuation do not count. A number must be whole: an RTX A1000 is no `a100`. */
export function ofType(devices: Device[], { type = '' }: Gpus): Device[] {
  const characters = (type.match(/[a-z0-9]/gi) ?? []).join('[^a-z0-9]*');
  const pattern = new RegExp(/\d$/.test(characters) ? `${characters}(?!\\d)` : characters, 'i');
  return devices.filter(({ name }) => pattern.test(name));
}

export function listOf(devices: Device[]): string {
  return devices.map(({ name, user }) => `${name}${user ? ' (busy)' : ''}`).join(', ') || 'none';
}
