import { isKind, SortieError } from '../../../errors.ts';
import { shortHash } from '../../../model/id.ts';
import type { PodSettings } from '../../../model/pod-settings.ts';
import type { Submission } from '../../../model/run.ts';
import { backoff, sleep } from '../../../system/time.ts';
import type { Part } from '../../../transport/frames.ts';
import { hasStatus, tolerate } from '../../../transport/kube/api.ts';
import type { Attachment, Call, Shell } from '../../../transport/shell.ts';
import { helperResources } from '../limit-ranges.ts';
import { QUEUE_LABEL } from '../manifest.ts';
import type { Namespace, Scope } from '../namespace.ts';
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
import { injectorSettings } from '../sidecars.ts';
import type { KubeCluster } from '../traits.ts';
import { type Wait, whyNoPod, whyNotStarted, whySuspended } from '../waiting.ts';
import { isTiedToOneNode, VOLUME_LABEL } from './layout.ts';
import { besidePodsWith } from './pod-parts.ts';

export const HELPER_PREFIX = 'sortie-files-';
const IDLE_SECONDS = 30;
const START_PATIENCE_MS = 600_000;
const TROUBLE_PATIENCE_MS = 20_000;
/** To a user who may not read Workloads, a queue that is missing looks like one that is slow. */
const HIDDEN_QUEUE_PATIENCE_MS = 10_000;
const LEAST_TRIES = 3;

/** It is in use while any process but its own runs, or if one has run since the last look. */
const IDLE_LOOP = `trap exit TERM; idle=0; while [ $idle -lt ${IDLE_SECONDS} ]; do
sleep 1; idle=$$((idle + 1)); set -- /proc/[0-9]*
if [ $# -gt 1 ] || [ -e ${SCRATCH_MOUNT}/used ]; then idle=0; rm -f ${SCRATCH_MOUNT}/used; fi; done`;

export interface Errand {
  image: string;
  /** Its volumes include the workspace. */
  settings: PodSettings;
  jobQueue?: string;
  affinity?: Json;
  /** For a volume that sortie made: its job, and a check that throws if it is gone. */
  ownVolume?: { job: Submission; require(signal?: AbortSignal): Promise<void> };
}

const IMAGE_HINT = "Check the name and tag of image, or of workspace_image if that is set, and the registry's access.";

/** No pod can be started just now, so nothing is known of the files. */
export class NoHelperPod extends SortieError {
  constructor(message: string, hint = 'Check workspace and workspace_image, and try again.') {
    super('cluster', message, hint);
  }
}

/**
 * A shell on the workspace when no pod of the job's own runs: a small pod without GPUs,
 * which commands share and which removes itself once it has been idle for a while.
 */
export class HelperPod implements Shell {
  readonly isRemote = false;
  private readonly namespace: Namespace;
  private readonly name: string;
  private readonly manifestIn: (queue: string | undefined) => Json;
  /** Those still to try. Some sites admit no Job outside a queue, and the job's own is then the last resort. */
  private readonly queues: (string | undefined)[];
  private readonly onNote: (note: string) => void;
  private readonly ownVolume: Errand['ownVolume'];
  private pod: Pod | undefined;

  constructor({ cluster, namespace, surroundings: { home, onNote } }: Scope, errand: Errand) {
    const spec = helperPodSpec(cluster, errand);
    this.namespace = namespace;
    this.onNote = onNote;
    this.ownVolume = errand.ownVolume;
    this.name = `${HELPER_PREFIX}${shortHash(spec, cluster.root, home).slice(0, 10)}`;
    const labels = { ...MANAGED_BY, [ID_LABEL]: this.name, [VOLUME_LABEL]: errand.ownVolume?.job.id };
    const forInjectors = injectorSettings(errand.settings);
    const metadata = { ...forInjectors, labels: { ...forInjectors.labels, ...labels } };
    this.queues = [...new Set([cluster.queues.none, undefined, errand.jobQueue])];
    this.manifestIn = (queue) =>
      withoutBlanks({
        apiVersion: 'batch/v1',
        kind: 'Job',
        metadata: { name: this.name, labels: { ...labels, [QUEUE_LABEL]: queue } },
        spec: {
          suspend: Boolean(queue),
          backoffLimit: 0,
          ttlSecondsAfterFinished: 0,
          activeDeadlineSeconds: 86_400,
          template: { metadata, spec },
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
      const [job] = await Promise.all([namespace.getJob(name, signal), this.ownVolume?.require(signal)]);
      if (!job) await this.create(signal);
      const waited = Date.now() - began;
      const { terminated } = stateOf(pod);
      if (terminated?.reason === 'StartError') throw await this.giveUp(`its image needs sh. ${terminated.message}`);
      if (job && pod && isKeptBySidecar(job, pod)) await namespace.deleteJob(name, undefined, job.metadata.uid);
      if (!job || waited < 3000) continue;
      const { detail, waitReason, trouble, isHidden } = await this.whyWaiting(job, pod, signal);
      const queue = job.metadata.labels?.[QUEUE_LABEL];
      const isOverdue = isHidden && queue === this.queues[0] && waited > HIDDEN_QUEUE_PATIENCE_MS;
      if (job.spec.suspend && (!queue || isOverdue || waitReason === 'impossible') && this.passOver(queue)) {
        await namespace.deleteJob(name);
        continue;
      }
      const isRefused = trouble || (waitReason === 'limit' && !job.spec.suspend);
      const isTooLate = waited > (isRefused ? TROUBLE_PATIENCE_MS : START_PATIENCE_MS);
      if (trouble?.hopeless || waitReason === 'impossible' || isTooLate)
        throw await this.giveUp(detail ?? 'it did not start.', trouble?.reason === 'image' ? IMAGE_HINT : undefined);
      if (detail && detail !== told) this.onNote(`Starting a pod to reach the workspace. ${detail}`);
      told = detail ?? told;
    }
  }

  private async create(signal: AbortSignal | undefined): Promise<void> {
    const [queue] = this.queues;
    await this.namespace.create('jobs', this.manifestIn(queue), signal).catch((error) => {
      if (!hasStatus(error, 400, 403, 422)) tolerate(409)(error);
      else if (!this.passOver(queue)) throw this.failure(error.message);
    });
  }

  /** Gives whether another queue is left to try. */
  private passOver(queue: string | undefined): boolean {
    if (this.queues.length === 1) return false;
    if (this.queues[0] === queue) this.queues.shift();
    return true;
  }

  private async whyWaiting(
    job: KubeJob,
    pod: Pod | undefined,
    signal: AbortSignal | undefined,
  ): Promise<Wait & { isHidden?: boolean }> {
    const { namespace } = this;
    if (conditionOf(job, 'Complete') || conditionOf(job, 'Failed')) return { state: 'starting' };
    if (pod && !isOver(pod)) return whyNotStarted(pod, await namespace.eventsOf(pod.metadata.uid, signal));
    if (!job.spec.suspend) return whyNoPod(await namespace.eventsOf(job.metadata.uid, signal));
    const workloads = await namespace.workloadsOf([job], signal);
    return { ...whySuspended(job, workloads ? workloads[0] : 'hidden', []), isHidden: !workloads };
  }

  private async giveUp(why: string, hint?: string): Promise<SortieError> {
    await this.namespace.deleteJob(this.name);
    return this.failure(why, hint);
  }

  private failure(why: string, hint?: string): NoHelperPod {
    return new NoHelperPod(`${this.namespace.cluster}: no pod could be started to reach the workspace. ${why}`, hint);
  }
}

/** Such a Job never ends, and so never makes way for the next helper pod. */
function isKeptBySidecar(job: KubeJob, pod: Pod): boolean {
  const isOwn = pod.metadata.ownerReferences?.some(({ uid }) => uid === job.metadata.uid);
  return Boolean(isOwn && isOver(pod) && (pod.spec?.containers?.length ?? 1) > 1);
}

function helperPodSpec(cluster: KubeCluster, { image, settings, ownVolume, affinity }: Errand): Json {
  const security = securityOf(cluster, settings);
  const { volumes, mounts } = storageOf(settings.volumes ?? {});
  const isBesideTasks = ownVolume && isTiedToOneNode(cluster, ownVolume.job.spec);
  const container = {
    name: CONTAINER,
    image,
    imagePullPolicy: settings.pullPolicy,
    command: ['sh', '-c', IDLE_LOOP],
    env: [{ name: 'NVIDIA_VISIBLE_DEVICES', value: 'void' }],
    resources: helperResources(cluster),
    securityContext: security.container,
    volumeMounts: mounts,
  };
  return {
    restartPolicy: 'Never',
    enableServiceLinks: false,
    automountServiceAccountToken: false,
    ...accessOf(settings),
    nodeSelector: settings.nodeSelector,
    affinity: isBesideTasks ? { ...affinity, ...besidePodsWith({ [VOLUME_LABEL]: ownVolume.job.id }) } : affinity,
    securityContext: security.pod,
    containers: [container],
    volumes,
  };
}
