import type { KubernetesCluster } from '../../../job/cluster.ts';
import { isKind, SortieError } from '../../../job/errors.ts';
import { shortHash } from '../../../job/id.ts';
import type { PodSettings } from '../../../job/pod-settings.ts';
import { backoff, sleep } from '../../../system/time.ts';
import type { Attachment } from '../../../transport/attach.ts';
import type { Part } from '../../../transport/frames.ts';
import { hasStatus, tolerate } from '../../../transport/kube/api.ts';
import type { Call, Shell } from '../../../transport/shell.ts';
import { QUEUE_LABEL } from '../manifest.ts';
import type { Namespace } from '../namespace.ts';
import {
  CONTAINER,
  conditionOf,
  ID_LABEL,
  isOver,
  isRunning,
  type KubeJob,
  MANAGED_BY,
  type Pod,
  SCRATCH_MOUNT,
  STATUS_LAG_MS,
  stateOf,
} from '../objects.ts';
import { accessOf, type Json, securityOf, storageOf, withoutBlanks } from '../pod-spec.ts';
import { type Wait, whyNoPod, whyNotStarted, whySuspended } from '../waiting.ts';

const IDLE_SECONDS = 30;
const START_PATIENCE_MS = 600_000;
const TROUBLE_PATIENCE_MS = 20_000;
const LEAST_TRIES = 3;

/** It is in use while any process but its own runs, or if one has run since the last look. */
const IDLE_LOOP = `trap exit TERM; idle=0; while [ $idle -lt ${IDLE_SECONDS} ]; do
sleep 1; idle=$$((idle + 1)); set -- /proc/[0-9]*
if [ $# -gt 1 ] || [ -e ${SCRATCH_MOUNT}/used ]; then idle=0; rm -f ${SCRATCH_MOUNT}/used; fi; done`;

/**
 * A shell on the workspace when no pod of the job's own runs: a small pod without GPUs,
 * which commands share and which removes itself once it has been idle for a while.
 */
export class Porter implements Shell {
  readonly isRemote = false;
  private readonly namespace: Namespace;
  private readonly name: string;
  private readonly manifest: Json;
  private readonly onNote: (note: string) => void;
  private pod: Pod | undefined;

  constructor(
    cluster: KubernetesCluster,
    namespace: Namespace,
    home: string,
    image: string,
    settings: PodSettings,
    onNote: (note: string) => void,
  ) {
    const spec = porterSpec(cluster, image, settings);
    this.namespace = namespace;
    this.onNote = onNote;
    this.name = `sortie-files-${shortHash(spec, cluster.root, home).slice(0, 10)}`;
    const labels = { ...MANAGED_BY, [ID_LABEL]: this.name };
    const queue = cluster.queues.none;
    this.manifest = withoutBlanks({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: this.name, labels: { ...labels, [QUEUE_LABEL]: queue } },
      spec: {
        suspend: Boolean(queue),
        backoffLimit: 0,
        ttlSecondsAfterFinished: 0,
        activeDeadlineSeconds: 86_400,
        template: { metadata: { labels }, spec },
      },
    }) as Json;
  }

  async *stream(call: Call): AsyncGenerator<Part, void> {
    let firstFailure: number | undefined;
    for (let tries = 1, answered = false; ; tries++) {
      this.pod ??= await this.start(call.signal);
      try {
        for await (const part of this.namespace
          .shellIn(this.pod)
          .stream({ ...call, script: `: >${SCRATCH_MOUNT}/used\n${call.script}` })) {
          answered = true;
          yield part;
        }
        return;
      } catch (error) {
        // It may have timed out just as it was wanted, and is then listed as running for a while.
        if (!isKind(error, 'unreachable') && !hasStatus(error, 400, 404)) throw error;
        this.pod = undefined;
        firstFailure ??= Date.now();
        if (answered || (tries >= LEAST_TRIES && Date.now() - firstFailure > STATUS_LAG_MS)) throw error;
        await sleep(1000, call.signal);
      }
    }
  }

  async attach(script: string, attachment: Attachment): Promise<number> {
    return this.namespace.shellIn(await this.start(attachment.signal)).attach(script, attachment);
  }

  isCrowded(): boolean {
    return false;
  }

  private async start(signal: AbortSignal | undefined): Promise<Pod> {
    const { namespace, name } = this;
    const began = Date.now();
    let told: string | undefined;
    for (let looks = 0; ; await sleep(looks++ < 30 ? 100 : backoff(looks, 500, 2000), signal)) {
      const pod = (await namespace.podsOf(name, signal)).at(-1);
      if (pod && isRunning(pod) && !pod.metadata.deletionTimestamp) return pod;
      const job = await namespace.getJob(name, signal);
      if (!job)
        await namespace.api
          .call(namespace.path('jobs'), { method: 'POST', body: this.manifest, signal })
          .catch(tolerate(409));
      const waited = Date.now() - began;
      const { terminated } = stateOf(pod);
      if (terminated?.reason === 'StartError') throw await this.giveUp(`its image needs sh. ${terminated.message}`);
      if (!job || waited < 3000) continue;
      const { detail, trouble } = await this.whyWaiting(job, pod, signal);
      if (trouble?.hopeless || waited > (trouble ? TROUBLE_PATIENCE_MS : START_PATIENCE_MS))
        throw await this.giveUp(detail ?? 'it did not start.');
      if (detail && detail !== told) this.onNote(`Starting a pod to reach the workspace. ${detail}`);
      told = detail ?? told;
    }
  }

  private async whyWaiting(job: KubeJob, pod: Pod | undefined, signal: AbortSignal | undefined): Promise<Wait> {
    const { namespace } = this;
    if (conditionOf(job, 'Complete') || conditionOf(job, 'Failed')) return { state: 'starting' };
    if (pod && !isOver(pod)) return whyNotStarted(pod, await namespace.eventsOf(pod.metadata.uid, signal));
    if (!job.spec.suspend) return whyNoPod(await namespace.eventsOf(job.metadata.uid, signal));
    const workloads = await namespace.workloadsOf([job], signal);
    return whySuspended(job, workloads ? workloads[0] : 'hidden', []);
  }

  private async giveUp(why: string): Promise<SortieError> {
    await this.namespace.deleteJob(this.name);
    return new SortieError(
      'cluster',
      `${this.namespace.api.cluster}: no pod could be started to reach the workspace. ${why}`,
      'Check workspace and workspace_image.',
    );
  }
}

function porterSpec(cluster: KubernetesCluster, image: string, settings: PodSettings): Json {
  const security = securityOf(cluster, settings);
  const { volumes, mounts } = storageOf(cluster, settings.volumes ?? {});
  const container = {
    name: CONTAINER,
    image,
    imagePullPolicy: settings.pullPolicy,
    command: ['sh', '-c', IDLE_LOOP],
    env: [{ name: 'NVIDIA_VISIBLE_DEVICES', value: 'void' }],
    // With limits, as a ResourceQuota may demand them.
    resources: { requests: { cpu: '10m', memory: '32Mi' }, limits: { cpu: '1', memory: '512Mi' } },
    securityContext: security.container,
    volumeMounts: mounts,
  };
  const access = accessOf(settings);
  return {
    restartPolicy: 'Never',
    enableServiceLinks: false,
    automountServiceAccountToken: false,
    ...access,
    securityContext: security.pod,
    containers: [container],
    volumes,
  };
}
