import { isKind } from '../../errors.ts';
import type { RunaiCluster } from '../../model/kubernetes-cluster.ts';
import { type LoadPlan, workloadIn, workloadName } from '../../model/load-plan.ts';
import { kindOf } from '../../model/workload-kind.ts';
import { inTurns } from '../../system/turns.ts';
import { isTrouble, isTroubleOf } from '../../transport/runai/command.ts';
import { Unconfirmed } from '../backend.ts';
import { LOAD_LABEL } from '../kubernetes/load/manifests.ts';
import { watchStages } from '../kubernetes/load/watch.ts';
import type { Namespace } from '../kubernetes/namespace.ts';
import type { Acceptance, LoadDriver, Spectator } from '../load/driver.ts';
import { untilNoneIsLeft } from '../load/dwindle.ts';
import { submitArgv } from './argv.ts';
import { needsKubeconfig } from './cli-launcher.ts';
import type { Project } from './project.ts';

const DELETES_AT_ONCE = 8;
const BOOT = { command: ['sleep', 'infinity'], variables: {}, fromSecrets: [] };

/** Endless sleepers on route `cli`. With no end to record, each is one call of `runai`, without a runner or a Secret. */
export class CliSleepers implements LoadDriver {
  /** Each is a process. */
  readonly mostAtOnce = 64;
  private readonly cluster: RunaiCluster;
  private readonly project: Project;
  private readonly open: () => Namespace;
  private readonly plan: LoadPlan;

  constructor(cluster: RunaiCluster, project: Project, open: () => Namespace, plan: LoadPlan) {
    this.cluster = cluster;
    this.project = project;
    this.open = open;
    this.plan = plan;
  }

  /** `runai` has no dry run, so this only refuses what it cannot ask for. */
  async objections(signal?: AbortSignal): Promise<void> {
    await this.argvOf(0, signal);
  }

  async submit(index: number, signal: AbortSignal): Promise<Acceptance> {
    const name = workloadName(this.plan, index);
    try {
      const patienceMs = this.plan.timeoutSeconds * 1000;
      await this.project.command.run(await this.argvOf(index, signal), { signal, patienceMs });
    } catch (error) {
      if (isKind(error, 'interrupted')) throw new Unconfirmed('runai has not answered in time.');
      if (isKind(error, 'unreachable')) throw new Unconfirmed(error.message);
      if (!isTroubleOf(error, 'exists', name)) throw error;
    }
    return { nativeId: name };
  }

  async lookUp(indices: number[], signal?: AbortSignal): Promise<Map<number, string>> {
    const present = new Set(await this.names(signal));
    const named = indices.map((index): [number, string] => [index, workloadName(this.plan, index)]);
    return new Map(named.filter(([, name]) => present.has(name)));
  }

  async watch(spectator: Spectator, signal: AbortSignal): Promise<void> {
    if (this.cluster.runai.usesApi === false)
      throw needsKubeconfig(this.cluster, '--sleep infinity without --submit-only');
    await watchStages(this.open(), this.plan, undefined, spectator, signal);
  }

  async clean(_sent: number[], signal?: AbortSignal): Promise<number> {
    const verbs = await this.project.verbs();
    const removed = new Set<string>();
    const remove = async (name: string): Promise<void> => {
      removed.add(name);
      await this.project.command.run(verbs.delete(name, kindOf(this.plan.job.spec)), { signal }).catch((error) => {
        if (!isTrouble(error, 'missing')) throw error;
      });
    };
    const left = async (): Promise<number> => {
      const names = await this.names(signal);
      await inTurns(
        names.filter((name) => !removed.has(name)),
        DELETES_AT_ONCE,
        remove,
      );
      return names.length;
    };
    await untilNoneIsLeft(this.cluster.name, left, signal);
    return removed.size;
  }

  private async argvOf(index: number, signal: AbortSignal | undefined): Promise<string[]> {
    const { id, job } = this.plan;
    const pod = { ...job.spec.pod, entrypoint: false, labels: { ...job.spec.pod?.labels, [LOAD_LABEL]: id } };
    const workload = { ...job, id: workloadName(this.plan, index), spec: { ...job.spec, nativeName: undefined, pod } };
    return submitArgv(this.cluster, await this.project.dialect(signal), workload, BOOT);
  }

  private async names(signal: AbortSignal | undefined): Promise<string[]> {
    const listed = await this.project.list(0, signal);
    return listed.flatMap(({ name, phase }) => (phase !== 'deleted' && this.isOwn(name) ? name : []));
  }

  /** The list has no labels, and somebody's `NAME-copy` is not this run's to remove. */
  private isOwn(name: string): boolean {
    const index = workloadIn(this.plan, name);
    return index !== undefined && name === workloadName(this.plan, index);
  }
}
