import type { Cluster } from '../../model/cluster.ts';
import type { KubernetesCluster, PodCluster } from '../../model/kubernetes-cluster.ts';
import type { Backend, Surroundings } from '../backend.ts';
import { allJobsOf, listPods } from './all-jobs.ts';
import { connectionTo, surveyNamespace } from './connection.ts';
import { filesAt } from './files.ts';
import { gatesAt } from './gates.ts';
import { insideOf } from './inside.ts';
import { insightInto } from './insight/index.ts';
import { secretStoreAt } from './lasting-secrets.ts';
import { jobLauncher } from './launcher.ts';
import { schedulerAt } from './scheduler.ts';
import { Site } from './site.ts';
import { WORKSPACE_LAG_SECONDS } from './workspace/access.ts';
import { keepsFiles } from './workspace/layout.ts';

export function open(cluster: KubernetesCluster, surroundings: Surroundings): Backend {
  const site = new Site<KubernetesCluster>(cluster, surroundings, { survey: surveyNamespace, launcher: jobLauncher });
  return assemble(site, ({ namespace }) => ({
    namespace: { ...namespace, openJobs: (signal) => allJobsOf(site.namespace, signal) },
  }));
}

/** The parts of any backend whose jobs run in pods, with those that `amend` makes of them in their place. */
export function assemble(site: Site<Cluster & PodCluster>, amend: (common: Backend) => Partial<Backend>): Backend {
  const common: Backend = {
    get supports() {
      const keeps = keepsFiles(site.settings);
      const lagSeconds = keeps ? WORKSPACE_LAG_SECONDS : 0;
      return { keepsFiles: keeps, keepsNoSnapshots: !site.settings.workspace, checksOutGit: false, lagSeconds };
    },
    connection: connectionTo(site),
    scheduler: schedulerAt(site),
    files: filesAt(site),
    gates: gatesAt(site),
    inside: insideOf(site),
    secrets: secretStoreAt(site),
    insight: insightInto(site),
    load: { loadDriver: async (plan) => (await import('./load/driver.ts')).openKubeLoad(site, plan) },
    namespace: { listPods: (jobs, signal) => listPods(site.access, jobs, signal) },
  };
  // A spread would fix `supports` as it is before the survey.
  return Object.assign(common, amend({ ...common }));
}
