import { isKind } from '../../../errors.ts';
import type { Insight } from '../../backend.ts';
import { missingPathsOn } from '../../folder/paths.ts';
import { survey } from '../connection.ts';
import { siteFindings } from '../findings.ts';
import type { Site } from '../site.ts';
import { capacityOf, look } from './capacity.ts';
import { diagnoseJob } from './diagnosis.ts';

export function insightInto(site: Site): Insight {
  return {
    check: (signal) => survey(site, signal).then(() => siteFindings(site, signal)),
    diagnose: (job, signal) => diagnoseJob(site, job, signal),
    capacity: async (signal) => capacityOf(await look(site, signal), site.cluster.gpuResource),
    /** From a pod with the job's claims, which only a cluster with a workspace has at hand. */
    missingPaths: async (job, paths, signal) =>
      site.cluster.workspace ? missingPathsOn(site.workspace.access.rootWithClaims(job), paths, signal) : undefined,
    async objections(job, signal) {
      const { launcher } = site;
      const outcomes = await Promise.allSettled([
        launcher.checkReferences(job, signal),
        launcher.dryRun?.(job, signal),
      ]);
      const objections = outcomes.flatMap((outcome) => {
        if (outcome.status === 'fulfilled') return [];
        if (!isKind(outcome.reason, 'rejected', 'cluster', 'usage')) throw outcome.reason;
        return [`${outcome.reason.message} ${outcome.reason.hint ?? ''}`.trim()];
      });
      return launcher.dryRun || objections.length ? objections : undefined;
    },
  };
}
