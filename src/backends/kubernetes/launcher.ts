import { stringify } from 'yaml';
import { nativeNameOf } from '../../model/native-name.ts';
import type { Watcher } from '../../model/progress.ts';
import { nodeCount } from '../../model/ranks.ts';
import type { Run, Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import { tolerate } from '../../transport/kube/api.ts';
import { secretContents, secretName, wonSecretName } from './bundle.ts';
import { createJob } from './create.ts';
import { requireJobFields } from './job-fields.ts';
import { jobManifest, serviceManifest } from './manifest.ts';
import type { Scope } from './namespace.ts';
import { GAVE_UP, idOf, type KubeJob } from './objects.ts';
import type { Json } from './pod-spec.ts';
import { checkReferences } from './references.ts';
import { deleteOrphanedSecrets, deleteSecrets, ownedSecret } from './secrets.ts';
import { type PodTemplate, sidecarRefusal } from './sidecars.ts';

/** Makes and removes whatever makes a job's pods. To the rest of the backend, that always looks like a Job. */
export interface Launcher {
  /** The exact request. It refuses what it cannot ask for, and does no I/O. */
  describe(job: Submission): string;
  /** Refuses a job that names something which the cluster lacks, or that the cluster would alter for the worse. */
  checkReferences(job: Submission, signal?: AbortSignal): Promise<void>;
  /** Has the server judge the request, and store nothing. It throws the refusal. */
  dryRun?(job: Submission, signal?: AbortSignal): Promise<void>;
  /** The object that `create` would send, and its collection, where the API makes the pods. */
  objectOf?(job: Submission): { path: string; manifest: Json };
  /** Doing it twice makes one. It throws `Unconfirmed` if the outcome is not known. */
  create(job: Submission, secrets: Secrets, watcher: Watcher): Promise<void>;
  /** Whether a request from a process that has died may still arrive. */
  isUnderWay?(job: Submission): boolean;
  list(jobs: Submission[], signal?: AbortSignal): Promise<KubeJob[]>;
  exists(job: Submission): Promise<boolean>;
  isNameInUse(job: Submission, signal?: AbortSignal): Promise<boolean>;
  /** Leaves word for a job's later pods that it has won its race. */
  markWon?(job: Submission): Promise<void>;
  /** Ends a job whose pod cannot start, so that it does not start later. */
  giveUp(job: Submission, why: string): Promise<void>;
  delete(job: Submission): Promise<void>;
  /** Deletes what was made for the job beforehand, without which it cannot start. */
  deleteCompanions(job: Submission): Promise<void>;
  /** Deletes what submissions that never became a job have left. */
  deleteOrphans?(): Promise<void>;
  /** Where a sweep is no Indexed Job. */
  readonly sweeps?: SweepControl;
}

/** How a sweep's tasks are kept from starting, after whatever makes its pods has been submitted. */
export interface SweepControl {
  /** Tells later pods that these are all of the cancelled tasks. Gives whether there can be any such pod. */
  skip(sweep: Run, tasks: number[] | 'all'): Promise<boolean>;
  /** Gives tasks that are certain never to start, whether or not they were asked for. */
  takeBack(sweep: Run, tasks: number[], signal?: AbortSignal): Promise<number[]>;
  /** Keeps the tasks that were taken back from getting pods, as far as that can be done. */
  dequeue(sweep: Run, taken: Set<number>): Promise<void>;
}

/** The objects that stand for a job. */
export interface Shape {
  /** The API's collection that the manifest goes to. */
  pathOf(job: Submission): string;
  manifest(job: Submission, secretNames: string[]): Json;
  service?(job: Submission): Json | undefined;
  templateIn?(manifest: Json): PodTemplate | undefined;
}

/** A batch/v1 Job. */
export function jobLauncher(scope: Scope): Launcher {
  return objectLauncher(scope, {
    pathOf: () => scope.namespace.path('jobs'),
    manifest: (job, secretNames) => jobManifest(scope.cluster, job, secretNames),
    service: serviceManifest,
  });
}

/** An object that the API takes, and whose controller makes the pods. */
export function objectLauncher(scope: Scope, shape: Shape): Launcher {
  const { cluster, surroundings } = scope;
  const manifestOf = (job: Submission): Json => shape.manifest(job, [secretName(job.id, 0)]);
  const named = (job: Submission, signal?: AbortSignal): Promise<KubeJob | undefined> =>
    scope.namespace.getJob(nativeNameOf(job), signal, shape.pathOf(job));
  /** A name that the user chose may have passed to another job. */
  const own = (job: Submission): Promise<KubeJob | undefined> =>
    named(job).then((found) => (found && idOf(found) === job.id ? found : undefined));
  return {
    objectOf: (job) => ({ path: shape.pathOf(job), manifest: manifestOf(job) }),
    list: (jobs, signal) => scope.namespace.listOfJobs('jobs', jobs, signal),
    exists: async (job) => (await own(job)) !== undefined,
    isNameInUse: async (job, signal) => (await named(job, signal)) !== undefined,
    deleteOrphans: () => deleteOrphanedSecrets(scope.namespace, surroundings.home),
    describe: (job) =>
      [manifestOf(job), shape.service?.(job) ?? []]
        .flat()
        .map((object) => stringify(object, { aliasDuplicateObjects: false, lineWidth: 0, version: '1.1' }))
        .join('---\n'),

    async checkReferences(job, signal) {
      const manifest = manifestOf(job);
      const template = shape.templateIn?.(manifest) ?? (manifest.spec as { template: PodTemplate }).template;
      const [, , refusal] = await Promise.all([
        checkReferences(scope, job, signal),
        requireJobFields(scope.namespace, manifest, signal),
        sidecarRefusal(scope, template, signal),
      ]);
      if (refusal) throw refusal;
    },

    async dryRun(job, signal) {
      const query = { dryRun: 'All', fieldValidation: 'Strict' };
      await scope.namespace.api.call(shape.pathOf(job), { method: 'POST', body: manifestOf(job), query, signal });
    },

    create(job, secrets, watcher) {
      const contents = secretContents(cluster, surroundings, job, secrets);
      const secretNames = contents.map((_, index) => secretName(job.id, index));
      const objects = { manifest: shape.manifest(job, secretNames), service: shape.service?.(job), contents };
      return createJob(scope, job, { path: shape.pathOf(job), ...objects }, watcher);
    },

    /** Lets the Job's later pods pass their gates with no client. */
    async markWon(job) {
      const owner = await own(job);
      if (!owner) return;
      const secret = { ...ownedSecret(owner, wonSecretName(job.id), { won: 'yes' }), immutable: true };
      await scope.namespace.create('secrets', secret).catch(tolerate(409));
    },

    /** One change both ends the Job and says why. */
    async giveUp(job, why) {
      if (job.spec.nativeName && !(await own(job))) return;
      const body = { metadata: { annotations: { [GAVE_UP]: why } }, spec: { activeDeadlineSeconds: 0 } };
      await scope.namespace.patch('jobs', nativeNameOf(job), body);
    },

    async delete(job) {
      if (!job.spec.nativeName) return scope.namespace.deleteJob(job.id, shape.pathOf(job));
      const { name, uid } = (await own(job))?.metadata ?? {};
      if (name) await scope.namespace.deleteJob(name, shape.pathOf(job), uid);
    },

    async deleteCompanions({ id, spec }) {
      await deleteSecrets(scope.namespace, id);
      if (nodeCount(spec) > 1) await scope.namespace.delete('services', id).catch(tolerate(403, 404));
    },
  };
}
