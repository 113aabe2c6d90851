import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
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

/** The host with its root on `/mnt/fuse`, which caches attributes and has no hard links or named pipes. */
export function fuseTarget(host: string): Target {
  const cluster = () => slurmCluster(host, { root: `/mnt/fuse/test-${randomBytes(4).toString('hex')}` });
  return { ...slurmTarget(host), name: `${host}-fuse`, cluster };
}
