import { isKind } from '../../errors.ts';
import { type LoadPlan, workloadIn, workloadName } from '../../model/load-plan.ts';
import type { RunaiCluster } from '../../model/runai-cluster.ts';
import { inTurns } from '../../system/turns.ts';
import { isTrouble, isTroubleOf } from '../../transport/runai/command.ts';
import { Unconfirmed } from '../backend.ts';
import { LOAD_LABEL } from '../kubernetes/load/manifests.ts';
import { watchStages } from '../kubernetes/load/watch.ts';
import type { Site } from '../kubernetes/site.ts';
import type { LoadDriver } from '../load/driver.ts';
import { untilNoneIsLeft } from '../load/dwindle.ts';
import { submitArgv } from './argv.ts';
import { needsKubeconfig } from './cli-launcher.ts';
import type { Project } from './project.ts';
import { kindOf } from './workload.ts';

const DELETES_AT_ONCE = 8;
const BOOT = { command: ['sleep', 'infinity'], variables: {}, fromSecrets: [] };

/** Endless sleepers on route `cli`. With no end to record, each is one call of `runai`, without a runner or a Secret. */
export function cliSleepers(site: Site<RunaiCluster>, project: Project, plan: LoadPlan): LoadDriver {
  const { id, job } = plan;
  const argvOf = async (index: number, signal: AbortSignal | undefined): Promise<string[]> => {
    const pod = { ...job.spec.pod, entrypoint: false, labels: { ...job.spec.pod?.labels, [LOAD_LABEL]: id } };
    const workload = { ...job, id: workloadName(plan, index), spec: { ...job.spec, nativeName: undefined, pod } };
    return submitArgv(site.cluster, await project.dialect(signal), workload, BOOT);
  };
  /** The list has no labels, and somebody's `NAME-copy` is not this run's to remove. */
  const isOwn = (name: string): boolean => {
    const index = workloadIn(plan, name);
    return index !== undefined && name === workloadName(plan, index);
  };
  const listNames = async (signal: AbortSignal | undefined): Promise<string[]> =>
    (await project.list(0, signal)).flatMap(({ name, phase }) => (phase !== 'deleted' && isOwn(name) ? name : []));
  return {
    /** Each is a process. */
    mostAtOnce: 64,
    /** `runai` has no dry run, so this only refuses what it cannot ask for. */
    objections: async (signal) => void (await argvOf(0, signal)),

    async submit(index, signal) {
      const name = workloadName(plan, index);
      try {
        await project.command.run(await argvOf(index, signal), { signal, patienceMs: plan.timeoutSeconds * 1000 });
      } catch (error) {
        if (isKind(error, 'interrupted')) throw new Unconfirmed('runai has not answered in time.');
        if (isKind(error, 'unreachable')) throw new Unconfirmed(error.message);
        if (!isTroubleOf(error, 'exists', name)) throw error;
      }
      return { nativeId: name };
    },

    async lookUp(indices, signal) {
      const present = new Set(await listNames(signal));
      const named = indices.map((index): [number, string] => [index, workloadName(plan, index)]);
      return new Map(named.filter(([, name]) => present.has(name)));
    },

    async watch(spectator, signal) {
      if (!site.hasApi) throw needsKubeconfig(site.settings, '--sleep infinity without --submit-only');
      await watchStages(site, plan, undefined, spectator, signal);
    },

    async clean(_sent, signal) {
      const verbs = await project.verbs();
      const removed = new Set<string>();
      const remove = async (name: string): Promise<void> => {
        if (removed.has(name)) return;
        removed.add(name);
        await project.command.run(verbs.delete(name, kindOf(job.spec)), { signal }).catch((error) => {
          if (!isTrouble(error, 'missing')) throw error;
        });
      };
      const left = async (): Promise<number> =>
        (await inTurns(await listNames(signal), DELETES_AT_ONCE, remove)).length;
      await untilNoneIsLeft(site.settings.name, left, signal);
      return removed.size;
    },
  };
}
