import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import type { JobRecord } from '../../job/record.ts';
import { EXIT } from '../../job/status.ts';
import { kindOf } from '../../job/workload-kind.ts';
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
    return this.podsFrom(await this.project.list(0, signal), id, undefined, signal);
  }

  /** The launcher has just listed the workloads. */
  async podsOfAll(jobs: JobRecord[], signal?: AbortSignal): Promise<Pod[]> {
    const listed = await this.project.lastListed(signal);
    const pods: Pod[] = [];
    for (const { id, status } of jobs) {
      const found = await this.podsFrom(listed, id, status.instance, signal).catch((error): Pod[] => {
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
      yield await this.podsFrom(await this.project.list(freshMs, signal), id, undefined, signal);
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

  async connectTo({ id, spec }: JobRecord, _pod: Pod, port: number): Promise<Duplex> {
    const words = (await this.project.verbs()).forward(id, kindOf(spec));
    const tunnel =
      this.tunnels.get(`${id}:${port}`) ??
      new Tunnel(this.project.command, (local) => [...words, '--port', `${local}:${port}`]);
    this.tunnels.set(`${id}:${port}`, tunnel);
    return tunnel.connect();
  }

  private async podsFrom(
    all: Listed[],
    id: string,
    knownUid: string | undefined,
    signal: AbortSignal | undefined,
  ): Promise<Pod[]> {
    const listed = all.find(({ name }) => name === id);
    const last = this.seen.get(id);
    if (!listed) return [];
    if (last?.phase === listed.phase && last.message === listed.message) return last.pods;
    // A phase that is not known is no sign that the pod has gone.
    const isUnknown = !stageOf(listed);
    if (isUnknown && last) return last.pods;
    const state = await this.stateOf(isUnknown && knownUid ? { ...listed, phase: 'running' } : listed, signal);
    // Two queries may miss a whole preemption, so the pod that ended is always asked for its name.
    const mustAsk = state?.terminated || (state?.running && !knownUid);
    const uid = (mustAsk && (await this.podName(id, signal))) || knownUid || id;
    const status = state && { message: listed.message, containerStatuses: [{ name: CONTAINER, state }] };
    const pods = status ? [{ metadata: metadataOf(id, uid), status }] : [];
    this.seen.set(id, { ...listed, pods });
    return pods;
  }

  private async stateOf(listed: Listed, signal: AbortSignal | undefined): Promise<ContainerState | undefined> {
    const { name, phase, message } = listed;
    const stage = stageOf(listed);
    if (/errimagepull|imagepullbackoff/i.test(`${phase} ${message}`))
      return { waiting: { reason: 'ErrImagePull', message: message ?? phase } };
    if (stage === 'waiting' || !stage) return undefined;
    if (stage === 'starting') return { waiting: {} };
    if (stage === 'active') return { running: { startedAt: new Date().toISOString() } };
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
    return this.outputOf([...(await this.project.verbs()).logs(id), '--tail', '1'], signal);
  }

  private async outputOf(argv: string[], signal: AbortSignal | undefined): Promise<string> {
    return (await this.project.command.run(argv, { signal })).stdout;
  }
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
