import { spawnSync } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname, uptime } from 'node:os';
import { systemCode } from '../errors.ts';
import { isProcessAlive } from './processes.ts';

/** The unit of times in `/proc`, which is the same on every Linux. */
const TICK_MS = 10;
/** `ps` gives whole seconds. */
const START_SLACK_MS = 2000;

/** What tells a process from a later one with the same pid, and from one on another machine. */
export interface ProcessIdentity {
  pid: number;
  host: string;
  /** A time at which the process existed, in milliseconds since 1970. */
  aliveAt: number;
  /** On Linux. Unlike the host's name and the clock, none of these changes while a process lives. */
  kernel?: { boot: string; namespace: string; startTicks: number };
  /** In a Kubernetes pod with a host name of its own: `NAME/START`, the container and which start of it this is. */
  container?: string;
}

/** `unseen` is a process of another machine or container. */
export type Liveness = 'running' | 'suspended' | 'gone' | 'unseen';

let own: ProcessIdentity | undefined;

export function ownIdentity(): ProcessIdentity {
  own ??= {
    pid: process.pid,
    host: hostname(),
    aliveAt: Math.ceil(performance.timeOrigin),
    kernel: ownKernel(),
    container: ownContainer(),
  };
  return own;
}

export function livenessOf({ pid, host, aliveAt, kernel, container }: ProcessIdentity): Liveness {
  const here = ownIdentity().kernel;
  if (host === hostname() && isOtherStart(container, ownIdentity().container)) return 'gone';
  if (kernel && kernel.boot !== here?.boot) return host === hostname() ? 'gone' : 'unseen';
  if (kernel && kernel.namespace !== here?.namespace) return 'unseen';
  const isHere = Boolean(kernel) || host === hostname();
  const found = isProcessAlive(pid) ? (here ? readStat(pid) : askPs(pid)) : undefined;
  if (!found) return isHere ? 'gone' : 'unseen';
  const liveness = /^[Tt]/.test(found.state) ? 'suspended' : 'running';
  if (kernel) return found.startTicks === kernel.startTicks ? liveness : 'gone';
  // A laptop's name changes with its network, so under another name it takes the same pid and the same start.
  if (!isHere) return Math.abs(found.startedAt - aliveAt) <= START_SLACK_MS ? liveness : 'unseen';
  return found.startedAt <= aliveAt + START_SLACK_MS ? liveness : 'gone';
}

interface Found {
  state: string;
  startedAt: number;
  startTicks?: number;
}

function ownKernel(): ProcessIdentity['kernel'] {
  const startTicks = readStat(process.pid)?.startTicks;
  const boot = unlessHidden(() => readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim()) ?? hostname();
  const namespace = unlessHidden(() => readlinkSync('/proc/self/ns/pid')) ?? '';
  return startTicks === undefined ? undefined : { boot, namespace, startTicks };
}

/** The kubelet gives each start of a container a file of its own for its last words. */
function ownContainer(): string | undefined {
  if (!process.env.KUBERNETES_SERVICE_HOST) return undefined;
  const read = (path: string): string => unlessHidden(() => readFileSync(path, 'latin1')) ?? '';
  // Pods on their node's network all have the node's name.
  if (!read('/etc/hosts').startsWith('# Kubernetes-managed hosts file.')) return undefined;
  const [, pod, name, start] =
    /\/pods\/([\w-]+)\/containers\/([\w-]+)\/(\w+) /.exec(read('/proc/self/mountinfo')) ?? [];
  return name && `${name}/${pod}.${start}`;
}

/** A workbench that is stopped and started again keeps its name and its home, and none of its processes. */
function isOtherStart(one: string | undefined, other: string | undefined): boolean {
  return one !== undefined && other !== undefined && one !== other && one.split('/')[0] === other.split('/')[0];
}

function readStat(pid: number): Found | undefined {
  const stat = unlessHidden(() => readFileSync(`/proc/${pid}/stat`, 'latin1'));
  if (!stat) return undefined;
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const startTicks = Number(fields[19]);
  return { state: fields[0] ?? '', startTicks, startedAt: Date.now() - uptime() * 1000 + startTicks * TICK_MS };
}

/** For a system with no `/proc`. The process is known to exist, so with no answer it is taken for the old one. */
function askPs(pid: number): Found {
  const env = { LC_ALL: 'C', TZ: 'UTC' };
  const { stdout } = spawnSync('/bin/ps', ['-o', 'state=', '-o', 'lstart=', '-p', String(pid)], { env });
  const [, state = '', start] = /^\s*(\S+)\s+(.+)/.exec(String(stdout ?? '')) ?? [];
  return { state, startedAt: (start && Date.parse(`${start.trim()} UTC`)) || 0 };
}

/** Login nodes often hide the processes of other users. */
function unlessHidden(read: () => string): string | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(systemCode(error) ?? '')) return undefined;
    throw error;
  }
}
