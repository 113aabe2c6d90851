import { usageError } from '../../../errors.ts';
import { shortHash } from '../../../model/id.ts';
import type { PodSettings } from '../../../model/pod-settings.ts';
import type { Run, Submission } from '../../../model/run.ts';
import { sweepIdOf } from '../../../model/tasks.ts';
import { literalTemplate } from '../../../text/shell-words.ts';
import { ask, type Shell, sectionNamed } from '../../../transport/shell.ts';
import { FolderMissing } from '../../backend.ts';
import { type Root, rootScript } from '../../folder/root.ts';
import { accessToRoot, rootPathOf } from '../bundle.ts';
import { queueOf } from '../manifest.ts';
import type { Scope } from '../namespace.ts';
import type { Json } from '../pod-spec.ts';
import { getClaim } from './claims.ts';
import { HelperPod } from './helper-pod.ts';
import { claimName, hasVolumePerPod } from './layout.ts';
import { workdirVolumes } from './workdir.ts';

/** A volume that several nodes share is NFS or its like. */
export const WORKSPACE_LAG_SECONDS = 30;

/** The way to a job's root on its volume. `podClaim` is for one pod that has a volume of its own. */
export class WorkspaceAccess {
  constructor(
    readonly scope: Scope,
    readonly podClaim?: string,
  ) {}

  /** The root, through a helper pod that runs as this job does, so that it can read what the job wrote. */
  root(job?: Submission, own: PodSettings = { volumes: job && workdirVolumes(job.spec) }): Root {
    return this.rootThrough(job, this.helperPod(job, own));
  }

  rootWithClaims(job: Submission): Root {
    const claims = Object.entries(job.spec.pod?.volumes ?? {}).filter(([, { claim }]) => claim);
    return this.root(job, { volumes: Object.fromEntries(claims) });
  }

  /** Whether the job has made its folder, or been given one. It must have a volume. */
  async hasFolder(job: Submission, signal?: AbortSignal): Promise<boolean> {
    const root = this.root(job);
    const script = `${rootScript(root, undefined, {})}set -- "$root/jobs/${job.id}"*\n[ ! -e "$1" ] || mark found\n`;
    return Boolean(sectionNamed(await ask(await root.shell(), { script, signal }), 'found'));
  }

  private claimOf(job: Submission | undefined): string | undefined {
    if (!this.scope.cluster.autoWorkspace) return this.scope.cluster.workspace;
    return this.podClaim ?? (job && !hasVolumePerPod(this.scope.cluster, job.spec) ? claimName(job.id) : undefined);
  }

  /** A claim that has never been bound holds nothing, and one that is being deleted can no longer be mounted. */
  async hasVolume(job: Submission, signal?: AbortSignal): Promise<boolean> {
    if (!this.scope.cluster.autoWorkspace) return true;
    const name = this.claimOf(job);
    const claim = name ? await getClaim(this.scope.namespace, name, signal) : undefined;
    return Boolean(claim?.spec.volumeName && !claim.metadata.deletionTimestamp);
  }

  helperPod(job: Submission | undefined, own: PodSettings, affinity?: Json): HelperPod {
    const { cluster, namespace } = this.scope;
    const image = cluster.workspaceImage ?? job?.spec.image;
    if (!image)
      throw usageError(
        `${cluster.name} has no image with which to reach its workspace.`,
        'Set image or workspace_image for it.',
      );
    const claim = this.claimOf(job);
    const jobQueue = job && queueOf(cluster, job.spec);
    const identity = job ? { ...job.spec.pod, nodeSelector: undefined } : cluster.workspaceAccess;
    const settings = { ...identity, ...own, volumes: { ...own.volumes, [cluster.workspacePath]: { claim } } };
    const ownVolume = job &&
      cluster.autoWorkspace && {
        job: { ...job, id: sweepIdOf(job.id) },
        require: async (signal?: AbortSignal): Promise<void> => {
          const found = claim && (await getClaim(namespace, claim, signal));
          if (found && !found.metadata.deletionTimestamp) return;
          throw new FolderMissing(`${cluster.name}: the volume claim ${claim} is gone.`, 'Someone has deleted it.');
        },
      };
    return new HelperPod(this.scope, { image, settings, ownVolume, jobQueue, affinity });
  }

  /** Each rank may have a root of its own, and a record has only the first. */
  placed(job: Run): Run {
    if (!this.scope.cluster.autoWorkspace || !job.placement) return job;
    return { ...job, placement: { ...job.placement, root: rootPathOf(this.scope.cluster, job) } };
  }

  rootThrough(job: Submission | undefined, shell: Shell): Root {
    const { name, server, namespace, autoWorkspace } = this.scope.cluster;
    const root = rootPathOf(this.scope.cluster, job);
    return {
      cluster: name,
      template: literalTemplate(root),
      identity: shortHash(server, namespace, this.claimOf(job), root),
      access: accessToRoot(this.scope.cluster),
      isFleeting: autoWorkspace !== undefined,
      home: this.scope.surroundings.home,
      lagSeconds: WORKSPACE_LAG_SECONDS,
      shell: async () => shell,
    };
  }
}
