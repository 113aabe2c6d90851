import { isKind, isSetback, SortieError } from '../../errors.ts';
import type { Capacity } from '../../model/capacity.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Diagnosis } from '../../model/diagnosis.ts';
import type { KubernetesCluster, RunaiCluster, RunaiSettings } from '../../model/kubernetes-cluster.ts';
import { isEndless, type LoadPlan } from '../../model/load-plan.ts';
import type { Run, Submission } from '../../model/run.ts';
import type { SampledTimes } from '../../model/stages.ts';
import { isTrouble } from '../../transport/runai/command.ts';
import { findProgram } from '../../transport/runai/detect.ts';
import type { Finding, Plan } from '../backend.ts';
import { KubernetesBackend } from '../kubernetes/backend.ts';
import { sidecarFindings, workspaceFinding } from '../kubernetes/findings.ts';
import { capacityOf, look } from '../kubernetes/insight/capacity.ts';
import type { Reader } from '../kubernetes/insight/reader.ts';
import type { Launcher } from '../kubernetes/launcher.ts';
import { imageOf } from '../kubernetes/manifest.ts';
import type { Namespace } from '../kubernetes/namespace.ts';
import type { PodAccess } from '../kubernetes/pod-access.ts';
import { openNamespace, pinDefaults, readDemands } from '../kubernetes/site.ts';
import { lacking } from '../kubernetes/workspace/survey.ts';
import type { LoadDriver } from '../load/driver.ts';
import type { Wanted } from '../load/sampling.ts';
import { ApiLauncher } from './api-launcher.ts';
import { CliLauncher, needsKubeconfig } from './cli-launcher.ts';
import { CliPods } from './cli-pods.ts';
import { countPods, countWorkloads, ofRunaiReason, ofSilentScheduler, projectLoad } from './insight.ts';
import { Project } from './project.ts';
import { wishOf } from './workload.ts';

/** The Kubernetes backend, with other ways to make a job's pods and, where there is no kubeconfig, to reach them. */
export class RunaiBackend extends KubernetesBackend {
  declare protected cluster: RunaiCluster;
  private cliPods: CliPods | undefined;

  /** Before the survey, the route is not known. The engine plans again after it. */
  override plan(job: Submission): Plan {
    const { route, dialect } = this.cluster.runai;
    if (route === 'api' || dialect) return super.plan(job);
    imageOf(this.cluster, job.spec);
    wishOf(this.cluster, job.spec);
    return { text: '', notes: [] };
  }

  /** For route `cli` it also finds out that the user is logged in, before anything is recorded. */
  override async connect(signal?: AbortSignal): Promise<void> {
    await this.surveyOnce(signal);
    if (this.cluster.runai.route === 'cli') await this.project.list(0, signal);
  }

  override async check(signal?: AbortSignal): Promise<Finding[]> {
    await this.survey(signal);
    const { route, dialect, usesApi, project, scheduler } = this.cluster.runai;
    const ok = (subject: string, message: string): Finding => ({ subject, level: 'ok', message });
    if (route === 'api') {
      const kubernetes = (await super.check(signal)).filter(({ subject }) => subject !== 'queues');
      return [ok('route', `api, for the ${scheduler} scheduler, queue ${project}`), ...kubernetes];
    }
    const head = ok('route', `cli, runai v${dialect?.generation}, logged in, project ${project}`);
    if (usesApi)
      return [
        head,
        ok('kubernetes', `namespace ${this.namespace.name}`),
        await workspaceFinding(this.cluster, this.namespace, signal),
        ...(await sidecarFindings(this.cluster, this.namespace, signal)),
      ];
    const { message, hint } = needsKubeconfig(this.cluster, 'secrets, several nodes, retries and a workspace');
    return [head, { subject: 'kubernetes', level: this.cluster.workspace ? 'error' : 'warning', message, hint }];
  }

  override async loadDriver(plan: LoadPlan): Promise<LoadDriver | undefined> {
    if (this.cluster.runai.route !== 'cli' || !isEndless(plan.workload)) return super.loadDriver(plan);
    const { CliSleepers } = await import('./load.ts');
    return new CliSleepers(this.cluster, this.project, () => this.namespace, plan);
  }

  async sampleLoad(wanted: Wanted): Promise<Map<string, SampledTimes>> {
    const namespace = openNamespace({ ...this.cluster, namespace: wanted.namespace }, this.surroundings);
    const { sampleNamespace } = await import('../kubernetes/load/sample.ts');
    return sampleNamespace(namespace, wanted, this.surroundings.onNote);
  }

  override async diagnose(job: Run, signal?: AbortSignal): Promise<Diagnosis> {
    const { detail } = job.status;
    const known = ofRunaiReason(detail) ?? ofSilentScheduler(wishOf(this.cluster, job.spec).nodePools, detail);
    return known ?? super.diagnose(job, signal);
  }

  override async capacity(signal?: AbortSignal): Promise<Capacity> {
    await this.surveyOnce(signal);
    const { runai, gpuResource, pollSeconds } = this.cluster;
    const reader = this.reader(signal);
    const [sight, counts] = await Promise.all([
      reader && look(reader, false),
      runai.route === 'cli'
        ? this.project.list(pollSeconds * 1000, signal).then(countWorkloads)
        : reader?.livePods().then((pods) => pods && countPods(pods)),
    ]);
    const { gpus, notes } = sight
      ? capacityOf(sight, gpuResource)
      : { gpus: null, notes: ['It is reached through runai alone, so the GPUs are not known.'] };
    if (sight?.pods) notes.push('A GPU that jobs share in fractions counts as free.');
    return { gpus, queues: counts ? [projectLoad(runai.project, counts)] : null, notes };
  }

  protected override reader(signal: AbortSignal | undefined): Reader | undefined {
    return this.cluster.runai.usesApi === false ? undefined : super.reader(signal);
  }

  protected override async surveySite(signal: AbortSignal | undefined): Promise<Cluster> {
    const { route = findProgram(this.cluster.runai.command, this.surroundings.env) ? 'cli' : undefined, usesApi } =
      this.cluster.runai;
    if (route !== 'cli') return this.surveyForApi(route === undefined, signal);
    // With no runai at hand, a dry run shows the older generation's command.
    this.settle({ route, dialect: { generation: 1 }, usesApi: usesApi ?? true });
    this.settle({ dialect: await this.project.dialect(signal) });
    const pinned = usesApi === false ? undefined : await this.findApi(usesApi === true, signal);
    this.cluster = { ...this.cluster, ...pinned } as RunaiCluster;
    this.settle({ usesApi: pinned !== undefined });
    if (!pinned && this.cluster.autoWorkspace)
      this.cluster = {
        ...this.cluster,
        ...lacking('it is reached through runai alone, and a volume takes a kubeconfig'),
      };
    return this.cluster;
  }

  protected override get namespace(): Namespace {
    if (this.cluster.runai.usesApi === false) throw needsKubeconfig(this.cluster, 'stored secrets and a workspace');
    return super.namespace;
  }

  protected override get pods(): PodAccess {
    if (this.cluster.runai.usesApi !== false) return this.namespace;
    this.cliPods ??= new CliPods(this.project, this.cluster.pollSeconds);
    return this.cliPods;
  }

  protected override get launcher(): Launcher {
    const { route, usesApi } = this.cluster.runai;
    const open = (): Namespace => this.namespace;
    return route === 'cli'
      ? new CliLauncher(this.cluster, this.project, usesApi === false ? undefined : open, this.surroundings)
      : new ApiLauncher(this.cluster, open, this.surroundings);
  }

  private get project(): Project {
    return new Project(this.cluster, this.surroundings);
  }

  private async surveyForApi(forWantOfCommand: boolean, signal: AbortSignal | undefined): Promise<Cluster> {
    this.settle({ route: 'api', usesApi: true });
    try {
      return await super.surveySite(signal);
    } catch (error) {
      if (!forWantOfCommand || !isKind(error, 'usage')) throw error;
      const { message } = this.project.command.notInstalled();
      throw new SortieError(
        'usage',
        `${message} Nor can Kubernetes be used in its place: ${error.message}`,
        'Get runai from your Run:ai web page, or set kubeconfig for this cluster.',
      );
    }
  }

  /** A kubeconfig counts only if it leads to the project's namespace. One that the user named has to. */
  private async findApi(isRequired: boolean, signal: AbortSignal | undefined): Promise<KubernetesCluster | undefined> {
    try {
      const namespace = openNamespace(this.cluster, this.surroundings);
      const { bounds } = await readDemands(this.cluster, namespace, signal);
      await namespace.podsOf('none', signal);
      return { ...pinDefaults(this.cluster, namespace), bounds };
    } catch (error) {
      if (!isSetback(error)) throw error;
      // An outage of a moment must not turn a job away from its usual way in, so it is told.
      if (!isRequired && error.kind !== 'usage') this.surroundings.onNote(`${error.message}\nUsing runai alone.`);
      if (!isRequired) return undefined;
      // runai's own word on the login or the project is the more useful.
      await this.project.list(0, signal).catch((cause) => {
        if (isTrouble(cause, 'login', 'project', 'rights')) throw cause;
      });
      throw error;
    }
  }

  private settle(found: Partial<RunaiSettings>): void {
    this.cluster = { ...this.cluster, runai: { ...this.cluster.runai, ...found } };
  }
}
