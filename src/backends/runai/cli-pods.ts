import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import type { Run } from '../../model/run.ts';
import { EXIT } from '../../model/status.ts';
import { interrupted, sleep } from '../../system/time.ts';
import { Silence } from '../../transport/kube/http.ts';
import { isTrouble, type Trouble } from '../../transport/runai/command.ts';
import { RunaiShell } from '../../transport/runai/shell.ts';
import { Tunnel } from '../../transport/runai/tunnel.ts';
import type { Shell } from '../../transport/shell.ts';
import { markerToken, parsePodExit } from '../kubernetes/exit-record.ts';
import { CONTAINER, type ContainerState, ID_LABEL, type KubeEvent, type Pod } from '../kubernetes/objects.ts';
import type { LogRequest, PodAccess } from '../kubernetes/pod-access.ts';
import { type Listed, podNameIn, stageOf } from './listing.ts';
import type { Project } from './project.ts';
import { kindOf } from './workload.ts';

interface Named {
  listed: Listed | undefined;
  uid: string;
}

/** Without a kubeconfig: a workload's one pod, as far as `runai` shows it. The pod is named by the job's id. */
export class CliPods implements PodAccess {
  readonly cluster: string;
  private readonly project: Project;
  private readonly pollMs: number;
  /** The pod that was last made up for each job. It holds for as long as runai says the same. */
  private readonly seen = new Map<string, Listed & { pods: Pod[] }>();
  private readonly tunnels = new Map<string, Tunnel>();

  constructor(project: Project, pollSeconds: number) {
    this.cluster = project.command.cluster;
    this.project = project;
    this.pollMs = pollSeconds * 1000;
  }

  async podsOf(id: string, signal?: AbortSignal): Promise<Pod[]> {
    return this.podsAmong(await this.project.list(0, signal), id, signal);
  }

  /** The launcher has just listed the workloads. A pod that runs goes by the record, which other processes also write. */
  async podsOfAll(jobs: Run[], signal?: AbortSignal): Promise<Pod[]> {
    const all = byName(await this.project.list(Number.POSITIVE_INFINITY, signal));
    const unnamed = jobs.filter(({ id, status }) => !status.instance && runs(all.get(id))).map(({ id }) => id);
    const named = await this.nameRunning(unnamed, signal);
    const pods: Pod[] = [];
    for (const { id, status } of jobs) {
      const { listed, uid } = named.get(id) ?? { listed: all.get(id), uid: status.instance };
      // A phase that is not known is no sign that the pod has gone.
      if (listed && uid && (runs(listed) || !stageOf(listed))) {
        pods.push(podOf(listed, uid, runningNow()));
        continue;
      }
      const found = await this.podsFrom(listed, uid, signal).catch((error): Pod[] => {
        // One pod on a node that is down must not hide the news of the others.
        if (!isTrouble(error, 'outage', 'other')) throw error;
        return [{ metadata: metadataOf(id, id), unreadable: error.message }];
      });
      pods.push(...found);
    }
    return pods;
  }

  async *watchPodsOf(id: string, signal?: AbortSignal): AsyncGenerator<Pod[], void> {
    for (let freshMs = 0; ; freshMs = this.pollMs) {
      yield await this.podsAmong(await this.project.list(freshMs, signal), id, signal);
      await sleep(Math.min(this.pollMs / 2, 500), signal);
    }
  }

  async *logOf(pod: Pod, { sinceTime, follow, signal }: LogRequest, patienceMs: number): AsyncGenerator<Buffer, void> {
    const flags = ['--timestamps', ...(follow ? ['-f'] : []), ...(sinceTime ? ['--since-time', sinceTime] : [])];
    const child = this.project.command.start([...(await this.project.verbs()).logs(pod.metadata.name), ...flags]);
    const closed = once(child, 'close').catch(() => [null]);
    const stop = (error: Error) => (): void => void child.stdout.destroy(error);
    const onAbort = stop(interrupted());
    const silence = setTimeout(stop(new Silence(this.cluster, patienceMs)), patienceMs);
    let said = '';
    child.stderr.on('data', (chunk) => {
      said = (said + chunk).slice(-2000);
    });
    signal?.addEventListener('abort', onAbort);
    try {
      if (signal?.aborted) throw interrupted();
      // runai may print notices first.
      let notices: Buffer | undefined = Buffer.alloc(0);
      for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
        silence.refresh();
        const text: Buffer = notices ? Buffer.concat([notices, chunk]) : chunk;
        const start: number = notices ? text.toString('latin1').search(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+) /m) : 0;
        notices = start < 0 ? text : undefined;
        if (start >= 0) yield text.subarray(start);
      }
      // The pod may have been replaced, with no change of phase to show for it.
      if (follow) this.seen.delete(pod.metadata.name);
      const failure = (await closed)[0] === 0 ? undefined : this.project.command.failure(said);
      // A pod that has gone, or has not started, is the next list's news.
      if (failure && !(failure.trouble === 'missing' || (follow && failure.trouble === 'other'))) throw failure;
    } finally {
      clearTimeout(silence);
      signal?.removeEventListener('abort', onAbort);
      child.kill('SIGKILL');
      child.stderr.destroy();
    }
  }

  tailOf(pod: Pod, signal?: AbortSignal): Promise<string> {
    return this.tail(pod.metadata.name, signal).catch(nothingAfter('missing', 'other'));
  }

  /** All that there is to say of a pod that is slow to start. */
  async eventsOf(uid: string): Promise<KubeEvent[]> {
    const { phase = '', message } = [...this.seen.values()].find(({ pods }) => pods[0]?.metadata.uid === uid) ?? {};
    return message ? [{ type: 'Warning', reason: phase, message }] : [];
  }

  shellIn(pod: Pod): Shell {
    return new RunaiShell(this.project.command, async () => (await this.project.verbs()).exec(pod.metadata.name));
  }

  async connectTo({ id, spec }: Run, _pod: Pod, port: number): Promise<Duplex> {
    const words = (await this.project.verbs()).forward(id, kindOf(spec));
    const tunnel =
      this.tunnels.get(`${id}:${port}`) ??
      new Tunnel(this.project.command, (local) => [...words, '--port', `${local}:${port}`]);
    this.tunnels.set(`${id}:${port}`, tunnel);
    return tunnel.connect();
  }

  private async podsAmong(all: Listed[], id: string, signal: AbortSignal | undefined): Promise<Pod[]> {
    const first = all.find(({ name }) => name === id);
    const named = await this.nameRunning(first && runs(first) && !this.remembered(first) ? [id] : [], signal);
    const { listed, uid } = named.get(id) ?? { listed: first, uid: undefined };
    return this.podsFrom(listed, uid, signal);
  }

  /** A description may name the waiting successor of a preempted pod, so each name goes with a phase read after it. */
  private async nameRunning(ids: string[], signal: AbortSignal | undefined): Promise<Map<string, Named>> {
    if (!ids.length) return new Map();
    const uids = new Map<string, string>();
    for (const id of ids) uids.set(id, (await this.podName(id, signal)) ?? id);
    const after = byName(await this.project.list(0, signal));
    return new Map([...uids].map(([id, uid]) => [id, { listed: after.get(id), uid }]));
  }

  private remembered(listed: Listed): Pod[] | undefined {
    const last = this.seen.get(listed.name);
    const holds = !stageOf(listed) || (last?.phase === listed.phase && last.message === listed.message);
    return holds ? last?.pods : undefined;
  }

  private async podsFrom(
    listed: Listed | undefined,
    knownUid: string | undefined,
    signal: AbortSignal | undefined,
  ): Promise<Pod[]> {
    if (!listed) return [];
    const remembered = this.remembered(listed);
    if (remembered) return remembered;
    const id = listed.name;
    const state = await this.stateOf(listed, signal);
    // Two queries may miss a whole preemption, so the pod that ended is always asked for its name.
    const uid = (state?.terminated && (await this.podName(id, signal))) || knownUid || id;
    const pods = state ? [podOf(listed, uid, state)] : [];
    this.seen.set(id, { ...listed, pods });
    return pods;
  }

  private async stateOf(listed: Listed, signal: AbortSignal | undefined): Promise<ContainerState | undefined> {
    const { name, phase, message } = listed;
    const stage = stageOf(listed);
    if (cannotPull(listed)) return { waiting: { reason: 'ErrImagePull', message: message ?? phase } };
    if (stage === 'waiting' || !stage) return undefined;
    if (stage === 'starting') return { waiting: {} };
    if (stage === 'active') return runningNow();
    // runai gives no exit code. The runner's own record is the log's last line.
    const tail = await this.tail(name, signal).catch(nothingAfter('missing'));
    const record = tail.split(`\x1e${markerToken(name)}end `)[1]?.split(/\r?\n/)[0] ?? '';
    const exit = parsePodExit(record);
    if (!exit && stage === 'succeeded') return undefined;
    const startedAt = exit?.endedAt ?? new Date().toISOString();
    const reason = /OOMKilled/i.test(message ?? '') ? 'OOMKilled' : undefined;
    return {
      terminated: { exitCode: exit?.code ?? EXIT.failure, reason, message: exit && `sortie ${record}`, startedAt },
    };
  }

  /** It tells one attempt from the next. */
  private async podName(id: string, signal: AbortSignal | undefined): Promise<string | undefined> {
    return podNameIn(await this.project.describe(id, signal), id);
  }

  private async tail(id: string, signal: AbortSignal | undefined): Promise<string> {
    const argv = [...(await this.project.verbs()).logs(id), '--tail', '1'];
    return (await this.project.command.run(argv, { signal })).stdout;
  }
}

function byName(all: Listed[]): Map<string, Listed> {
  return new Map(all.map((listed) => [listed.name, listed]));
}

function cannotPull({ phase, message }: Listed): boolean {
  return /errimagepull|imagepullbackoff/i.test(`${phase} ${message}`);
}

function runs(listed: Listed | undefined): boolean {
  return listed !== undefined && stageOf(listed) === 'active' && !cannotPull(listed);
}

function runningNow(): ContainerState {
  return { running: { startedAt: new Date().toISOString() } };
}

function podOf({ name, message }: Listed, uid: string, state: ContainerState): Pod {
  return { metadata: metadataOf(name, uid), status: { message, containerStatuses: [{ name: CONTAINER, state }] } };
}

function metadataOf(id: string, uid: string): Pod['metadata'] {
  return { name: id, uid, creationTimestamp: '', labels: { [ID_LABEL]: id } };
}

function nothingAfter(...troubles: Trouble[]): (error: unknown) => string {
  return (error) => {
    if (isTrouble(error, ...troubles)) return '';
    throw error;
  };
}
