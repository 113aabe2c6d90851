import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Target } from '../contract/index.ts';
import { hostPath, testbedEnv } from './testbed.ts';

const BOXES = ['box1', 'box2', 'box3'];

/** A cluster's table for machines of the testbed, with a root that no other test shares. Each has its own disk. */
export function sshCluster(ssh: string | string[], settings = {}) {
  const root = `~/test-${randomBytes(4).toString('hex')}`;
  return { type: 'ssh', ssh, ssh_config: testbedEnv.TESTBED_SSH_CONFIG, root, poll: '500ms', ...settings };
}

/** A new folder that every user of every box can write, with its path there and for the test. */
export function sharedFolder(): { path: string; clientPath: string } {
  const clientPath = mkdtempSync(join(testbedEnv.TESTBED_STATE, 'shared/test-'));
  chmodSync(clientPath, 0o777);
  return { path: `/mnt/shared/${basename(clientPath)}`, clientPath };
}

/** Four GPUs on each box, for the clusters that have these `settings`. `useOutside` gives some to other programs. */
export function standInGpus() {
  const { path, clientPath } = sharedFolder();
  const useOutside = (box: string, ...indices: number[]) => writeFileSync(join(clientPath, box), indices.join(' '));
  for (const box of BOXES) useOutside(box);
  return { settings: { login_setup: `export STAND_IN_GPUS=${path}` }, useOutside };
}

/** The boxes that have a job's folder on their own disks. */
export function boxesOf({ remoteDir }): string[] {
  return BOXES.filter((box) => existsSync(hostPath(box, remoteDir)));
}

export function sshTarget(name: string, ssh: string | string[]): Target {
  return {
    name,
    cluster: () => sshCluster(ssh),
    inJob: (job, line) =>
      execFileSync('sh', ['-c', line], { cwd: hostPath(boxesOf(job)[0], `${job.remoteDir}/work`), stdio: 'pipe' }),
    lastingFolder: sharedFolder,
  };
}
