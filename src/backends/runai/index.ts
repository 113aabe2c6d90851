import { isEndless } from '../../model/load-plan.ts';
import type { RunaiCluster } from '../../model/runai-cluster.ts';
import type { Backend, Surroundings } from '../backend.ts';
import { assemble } from '../kubernetes/index.ts';
import { imageOf } from '../kubernetes/manifest.ts';
import { Site } from '../kubernetes/site.ts';
import { apiLauncher } from './api-launcher.ts';
import { CliLauncher, needsKubeconfig } from './cli-launcher.ts';
import { CliPods } from './cli-pods.ts';
import { runaiInsight } from './insight.ts';
import { projectAt } from './project.ts';
import { surveyRoute } from './survey.ts';
import { traitsOf } from './traits.ts';
import { wishOf } from './workload.ts';

/** The Kubernetes backend, with other ways to make a job's pods and, where there is no kubeconfig, to reach them. */
export function open(cluster: RunaiCluster, surroundings: Surroundings): Backend {
  let pods: CliPods | undefined;
  const isByCommand = (): boolean => site.settings.runai.route === 'cli';
  const site: Site<RunaiCluster> = new Site(cluster, surroundings, {
    survey: surveyRoute,
    traits: traitsOf,
    launcher: () => (isByCommand() ? new CliLauncher(site, projectAt(site)) : apiLauncher(site)),
    withoutApi({ runai, pollSeconds }) {
      if (runai.usesApi !== false) return undefined;
      pods ??= new CliPods(projectAt(site), pollSeconds);
      return { access: pods, error: needsKubeconfig(cluster, 'stored secrets, a workspace and adopt') };
    },
  });
  return assemble(site, ({ connection, scheduler, insight, load }) => ({
    connection: {
      ...connection,
      /** For route `cli` it also finds out that the user is logged in, before anything is recorded. */
      async connect(signal) {
        await connection.connect(signal);
        if (isByCommand()) await projectAt(site).list(0, signal);
      },
    },
    scheduler: {
      ...scheduler,
      /** Before the survey, the route is not known. The engine plans again after it. */
      plan(job) {
        if (site.settings.runai.route === 'api' || site.settings.runai.dialect) return scheduler.plan(job);
        imageOf(site.settings, job.spec);
        wishOf(site.settings, job.spec);
        return { text: '', notes: [] };
      },
    },
    insight: runaiInsight(site, insight),
    load: {
      loadDriver: async (plan) =>
        isByCommand() && isEndless(plan.workload)
          ? (await import('./load.ts')).cliSleepers(site, projectAt(site), plan)
          : load?.loadDriver?.(plan),
      sampleLoad: async (wanted) => (await import('./sample.ts')).sampleNamespace(site, wanted),
    },
  }));
}
