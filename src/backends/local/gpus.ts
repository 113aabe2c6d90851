import { SortieError } from '../../errors.ts';
import type { Gpus } from '../../model/spec.ts';
import { runProgram } from '../../system/processes.ts';
import { countOf } from '../../text/format.ts';

export interface Device {
  /** In PCI bus order, as nvidia-smi counts. */
  index: string;
  uuid: string;
  name: string;
  busy: boolean;
}

/** In a container, other programs show only by their memory. A desktop's own display takes less than this share. */
const BUSY_SHARE_OF_MEMORY = 0.25;

/** The GPUs that this process may use. */
export async function listDevices(env: NodeJS.ProcessEnv): Promise<Device[]> {
  const [rows, programs] = await Promise.all([
    query('--query-gpu=index,uuid,memory.used,memory.total,name', env),
    query('--query-compute-apps=gpu_uuid', env),
  ]);
  const visible = env.CUDA_VISIBLE_DEVICES?.split(',').filter(Boolean);
  return rows
    .map(([index = '', uuid = '', used, total, ...name]) => ({
      index,
      uuid,
      name: name.join(', '),
      busy: programs.some(([gpu]) => gpu === uuid) || Number(used) > Number(total) * BUSY_SHARE_OF_MEMORY,
    }))
    .filter(({ index, uuid }) => !visible || visible.some((word) => word === index || uuid.startsWith(word)));
}

export function chooseDevices(devices: Device[], wanted: Gpus): Device[] {
  if (!devices.length) {
    throw new SortieError(
      'rejected',
      'This machine has no GPUs that nvidia-smi can see.',
      'Leave out --gpus, or name a cluster with --on.',
    );
  }
  const free = freeDevices(devices, wanted);
  if (free.length >= wanted.count) return free.slice(0, wanted.count);
  const summary = devices.map(({ index, name, busy }) => `${index} ${name}${busy ? ' (busy)' : ''}`).join(', ');
  throw new SortieError(
    'rejected',
    `The job needs ${countOf(wanted.count, `free ${wanted.type ? `${wanted.type} ` : ''}GPU`)}. This machine has: ${summary}.`,
    'Ask for fewer, wait for one to come free, or name a cluster with --on.',
  );
}

export function freeDevices(devices: Device[], wanted: Gpus): Device[] {
  return ofType(devices, wanted).filter(({ busy }) => !busy);
}

/** For a job that was refused, by the GPUs as they are now. */
export function adviceOnGpus(devices: Device[], wanted: Gpus): string {
  const matching = ofType(devices, wanted);
  if (!matching.length) return 'Change or leave out --gpus, or name a cluster with --on.';
  if (matching.length < wanted.count) return `Ask for --gpus ${matching.length} or fewer, or name a cluster with --on.`;
  return matching.filter(({ busy }) => !busy).length < wanted.count
    ? 'This machine has no queue. Submit it again once the GPUs are free, or name a cluster with --on.'
    : 'Enough GPUs are free now. Submit it again.';
}

function ofType(devices: Device[], { type = '' }: Gpus): Device[] {
  const squeeze = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, '');
  return devices.filter(({ name }) => squeeze(name).includes(squeeze(type)));
}

async function query(what: string, env: NodeJS.ProcessEnv): Promise<string[][]> {
  const result = await runProgram('nvidia-smi', [what, '--format=csv,noheader,nounits'], { env, timeoutMs: 30_000 });
  const lines = result?.code === 0 ? result.stdout.toString().split('\n') : [];
  return lines.filter(Boolean).map((line) => line.split(',').map((cell) => cell.trim()));
}
