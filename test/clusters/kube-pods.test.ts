import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { kubectl } from '../support/kube-admin.ts';
import { STORES, test } from '../support/kube-site.ts';
import { sh } from '../support/site.ts';
import { admin, testbedEnv } from '../support/testbed.ts';

describe.concurrent('pods', () => {
  for (const [store, settings] of STORES) {
    test(`pass restricted, under a uid with no account or home, ${store}`, async ({ world, kubeWith, expect }) => {
      kubeWith({ namespace: 'restricted', ...settings });
      world.write({ input: 'sent\n' });
      const job = await world.json([
        'run',
        ...sh('id -u; echo "$USER" >"$HOME/name" && cat "$HOME/name" input >result'),
      ]);
      expect([world.output(job.id, 'sortie.log'), world.output(job.id, 'result')]).toEqual([
        '65532\n',
        'sortie\nsent\n',
      ]);
      expect(await world.json(['gc'])).toMatchObject({ removed: [{ id: job.id }], failed: [] });
    });
  }

  test('have what their keys ask for', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    const secret = await kube.create('v1', 'Secret', { stringData: { key: 'from a Secret\n' } });
    const configMap = await kube.create('v1', 'ConfigMap', { data: { key: 'from a ConfigMap\n' } });
    const patched = { name: 'job', env: [{ name: 'PATCHED', value: 'by patch' }] };
    kube.configure({
      image: 'testbed.local/entrypoint:1',
      entrypoint: true,
      gpu_selectors: { v100: { 'nvidia.com/gpu.product': 'v100' } },
      node_selector: { 'kubernetes.io/os': 'linux' },
      tolerations: ['team=ml:NoSchedule'],
      volumes: {
        '/data': { claim: 'datasets', read_only: true },
        '/scratch': { size: '1G' },
        '/keys': { secret },
        '/settings': { config_map: configMap },
      },
      shm: '200M',
      uid: 4321,
      gid: 8765,
      fs_group: 999,
      labels: { team: 'ml' },
      annotations: { note: 'any text' },
      resources: { 'rdma/rdma': 1 },
      pull_policy: 'never',
      pull_secrets: ['registry'],
      service_account: 'workbench',
      patch: { spec: { template: { spec: { containers: [patched] } } } },
    });
    const line = `echo "$ENTRYPOINT_RAN $PATCHED $(id -u) $(id -G)"; cat /keys/key /settings/key
      touch /scratch/file && echo writable; touch /data/file 2>/dev/null || echo read-only
      df -m /dev/shm | awk 'NR == 2 { print $2 }'`;
    const flags = ['--keep', '--gpus', 'v100', '--memory', '256M', '--priority', 'high'];
    const { id } = await world.json(['run', ...flags, ...sh(line)]);
    expect(world.output(id, 'sortie.log')).toBe(
      'yes by patch 4321 8765 999\nfrom a Secret\nfrom a ConfigMap\nwritable\nread-only\n200\n',
    );
    expect(await kube.admin(['logs', `job/${id}`])).toMatch(/^entrypoint ran\n/);
    const [pod] = await kube.objects(id, 'pods');
    expect(pod.metadata).toMatchObject({ labels: { team: 'ml' }, annotations: { note: 'any text' } });
    expect(pod.spec).toMatchObject({
      priority: 1000,
      serviceAccountName: 'workbench',
      nodeSelector: { 'nvidia.com/gpu.product': 'v100', 'kubernetes.io/os': 'linux' },
      tolerations: expect.arrayContaining([{ key: 'team', operator: 'Equal', value: 'ml', effect: 'NoSchedule' }]),
      imagePullSecrets: [{ name: 'registry' }],
      containers: [
        {
          imagePullPolicy: 'Never',
          resources: { limits: { 'nvidia.com/gpu': '1', 'rdma/rdma': '1', memory: '256Mi' } },
        },
      ],
    });
  });

  test("share the node's IPC if asked, and skip an entrypoint unless asked", async ({ world, kubeWith, expect }) => {
    kubeWith({ image: 'testbed.local/entrypoint:1', host_ipc: true });
    const run = await world.sortie(['run', '--', 'readlink', '/proc/self/ns/ipc']);
    expect(run).toMatchObject({ code: 0, stdout: await admin('kube', 'readlink /proc/self/ns/ipc') });
  });

  test('K6 K7: take any name, and dollar signs as they are', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ queues: { none: 'cpu-queue' } });
    const name = `Feature/Big_Run ${'x'.repeat(64)}`;
    const dollars = '$(HOME) $$ $$$ $(HOSTNAME)';
    const args = ['--keep', '--name', name, '-e', `V=${dollars}`, ...sh('echo "$0|$V"'), dollars];
    const job = await world.json(['run', ...args]);
    expect(world.output(job.id, 'sortie.log')).toBe(`${dollars}|${dollars}\n`);
    expect(await kube.objects(job.id, 'jobs')).toMatchObject([{ metadata: { annotations: { 'sortie/name': name } } }]);
  });

  test('are found after the current context and its namespace change', async ({ world, kubeWith, expect }) => {
    const kubeconfig = join(world.root, 'kubeconfig');
    copyFileSync(testbedEnv.KUBECONFIG, kubeconfig);
    kubeWith({ kubeconfig });
    const id = await world.submit(sh('echo found; exit 3'));
    for (const change of [
      'set-context --current --namespace capped',
      'set-cluster other --server https://127.0.0.1:1',
      'set-context other --cluster other',
      'use-context other',
    ])
      await kubectl(['--kubeconfig', kubeconfig, 'config', ...change.split(' ')]);
    expect((await world.sortie(['wait', id])).code).toBe(3);
    expect(world.output(id, 'sortie.log')).toBe('found\n');
  });
});
