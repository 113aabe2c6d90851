import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync } from 'node:fs';
import { basename } from 'node:path';
import type { Target } from '../contract/index.ts';
import { admin, hostPath, slurmCluster } from './testbed.ts';

export function slurmTarget(host): Target {
  return {
    name: host,
    cluster: () => slurmCluster(host),
    inJob: (job, line) => execFileSync('sh', ['-c', line], { cwd: hostPath(host, `${job.remoteDir}/work`) }),
    hold: { flags: ['--sbatch=--hold'], release: (job) => admin(host, `scontrol release ${job.nativeId}`) },
    lastingFolder() {
      const clientPath = mkdtempSync(hostPath(host, '/scratch/ada/lasting-'));
      chmodSync(clientPath, 0o777);
      return { path: `/scratch/ada/${basename(clientPath)}`, clientPath };
    },
  };
}
