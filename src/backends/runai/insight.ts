import type { JobCounts } from '../../model/capacity.ts';
import type { RunaiCluster } from '../../model/runai-cluster.ts';
import type { Insight } from '../backend.ts';
import { survey } from '../kubernetes/connection.ts';
import { finding, sidecarFindings, siteFindings, workspaceFinding } from '../kubernetes/findings.ts';
import { capacityOf, look } from '../kubernetes/insight/capacity.ts';
import { diagnoseJob } from '../kubernetes/insight/diagnosis.ts';
import { Reader } from '../kubernetes/insight/reader.ts';
import type { Site } from '../kubernetes/site.ts';
import { needsKubeconfig } from './cli-launcher.ts';
import { ofRunaiWait } from './diagnosis.ts';
import { stageOf } from './listing.ts';
import { projectAt } from './project.ts';
import { wishOf } from './workload.ts';

export function runaiInsight(site: Site<RunaiCluster>, plain: Insight): Insight {
  return {
    ...plain,
    diagnose: (job, signal) =>
      diagnoseJob(site, job, signal, (wait) => ofRunaiWait(wait, wishOf(site.settings, job.spec).nodePools)),

    async check(signal) {
      await survey(site, signal);
      const { route, dialect, project, scheduler } = site.settings.runai;
      if (route === 'api')
        return [
          finding('route', 'ok', `api, for the ${scheduler} scheduler, queue ${project}`),
          ...(await siteFindings(site, signal)),
        ];
      const head = finding('route', 'ok', `cli, runai v${dialect?.generation}, logged in, project ${project}`);
      if (site.hasApi) {
        const namespace = finding('kubernetes', 'ok', `namespace ${site.namespace.name}`);
        return [head, namespace, await workspaceFinding(site, signal), ...(await sidecarFindings(site, signal))];
      }
      const { message, hint } = needsKubeconfig(site.settings, 'secrets, several nodes, retries and a workspace');
      return [head, finding('kubernetes', site.settings.workspace ? 'error' : 'warning', message, hint)];
    },

    async capacity(signal) {
      await site.surveyOnce(signal);
      const { runai, gpuResource } = site.settings;
      const [sight, counts] = await Promise.all([
        site.hasApi ? look(site, signal) : undefined,
        countJobs(site, signal),
      ]);
      const { gpus, notes } = sight
        ? capacityOf(sight, gpuResource)
        : { gpus: null, notes: ['It is reached through runai alone, so the GPUs are not known.'] };
      if (sight?.pods) notes.push('A GPU that jobs share in fractions counts as free.');
      // A project is Run:ai's queue. Only the control plane knows its quota.
      const unknown = { maxSeconds: null, usedGpus: null, freeGpus: null, totalGpus: null };
      return { gpus, queues: counts ? [{ name: runai.project, open: true, ...counts, ...unknown }] : null, notes };
    },
  };
}

async function countJobs(site: Site<RunaiCluster>, signal: AbortSignal | undefined): Promise<JobCounts | undefined> {
  if (site.settings.runai.route === 'cli') {
    const listed = await projectAt(site).list(site.settings.pollSeconds * 1000, signal);
    return {
      running: listed.filter((each) => stageOf(each) === 'active' || stageOf(each) === 'starting').length,
      waiting: listed.filter(({ phase }) => ['creating', 'pending', 'resuming'].includes(phase)).length,
    };
  }
  const pods = await new Reader(site.namespace, signal).livePods();
  const running = pods?.filter(({ spec }) => spec?.nodeName).length ?? 0;
  return pods && { running, waiting: pods.length - running };
}
