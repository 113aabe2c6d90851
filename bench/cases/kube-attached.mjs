// An attached `run -- echo hi` on Kubernetes, against a bare `kubectl create`, `wait` and `logs`.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { IMAGE, useKube } from '../support/kube.mjs';

/** The kubelet looks at its containers on a tick. A random pause keeps either side from falling into step with it. */
const KUBELET_TICK_MS = 1000;

async function timeGreeting(start) {
  await delay(KUBELET_TICK_MS * (1 + Math.random()));
  const began = performance.now();
  assert.equal((await start()).stdout, 'hi\n');
  return performance.now() - began;
}

async function setUp(workspace) {
  const { kubectl, labels } = await useKube(workspace);
  workspace.write('train.py', 'print("hi")\n');
  const file = join(workspace.root, 'job.json');
  const pod = { restartPolicy: 'Never', containers: [{ name: 'job', image: IMAGE, command: ['echo', 'hi'] }] };
  const metadata = { generateName: 'bare-', labels };
  writeFileSync(
    file,
    JSON.stringify({ apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template: { spec: pod } } }),
  );
  async function bare() {
    const job = (await kubectl('create', '-f', file, '-o', 'name')).stdout.trim();
    await kubectl('wait', '--for', 'condition=Complete', job);
    return kubectl('logs', job);
  }
  return {
    sortie: () => timeGreeting(() => workspace.sortie(['run', '--', 'echo', 'hi'])),
    baseline: () => timeGreeting(bare),
  };
}

export default { unit: 'ms', target: { ratio: 1 }, rounds: 15, warmUps: 1, setUp };
