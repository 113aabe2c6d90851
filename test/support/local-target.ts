import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Target } from '../contract/index.ts';

export const localTarget: Target = {
  name: 'local',
  cluster: () => ({ poll: '200ms' }),
  inJob: (job, line) => execFileSync('sh', ['-c', line], { cwd: join(job.remoteDir, 'work'), stdio: 'pipe' }),
  lastingFolder(world) {
    const path = mkdtempSync(join(world.root, 'lasting-'));
    return { path, clientPath: path };
  },
};
