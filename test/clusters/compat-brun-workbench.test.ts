import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { brunConfig, idOfJob, NAMESPACES, runToItsEnd, WRITES } from '../support/brun.ts';
import { Workbench } from '../support/brun-workbench.ts';
import { unique } from '../support/kube-admin.ts';
import { POD_GATE, test } from '../support/kube-site.ts';
import { until } from '../support/world.ts';

async function workbenchFor(kubeWith, namespace) {
  const kube = kubeWith({ namespace });
  // The workbench itself needs volumes, so it is in `research` whichever namespace its jobs go to.
  await kube.create('rbac.authorization.k8s.io/v1', 'RoleBinding', {
    subjects: [{ kind: 'ServiceAccount', name: 'workbench', namespace: 'research' }],
    roleRef: { kind: 'ClusterRole', name: 'edit', apiGroup: 'rbac.authorization.k8s.io' },
  });
  const config = brunConfig(kube, namespace === 'research' ? undefined : namespace);
  return { kube, bench: await new Workbench(kubeWith()).install(config) };
}

describe.concurrent.for(NAMESPACES)('brun in a workbench pod, %s', ([, namespace]) => {
  test('runs one shell line on the home folder, and exits as it did', { timeout: 240_000 }, async ({
    kubeWith,
    expect,
  }) => {
    const { kube, bench } = await workbenchFor(kubeWith, namespace);
    const job = unique('line');
    await bench.sh("mkdir out .ssh; touch a.cu b.cu .ssh/key; printf '#!/bin/sh\\necho hi' >hello; chmod +x hello");
    const line = `'./hello > out/r.txt;' ls '*.cu' '&&' echo '$HOME' '&&' test ! -e .ssh ';' exit '$((3 + $?))'`;
    const { code, stdout, stderr } = await bench.sh(`JOB=${job} br ${line}`);
    expect([code, stdout], stderr).toEqual([
      3,
      expect.stringMatching(new RegExp(`^a.cu\nb.cu\n/root\n\\*{3} ERROR: ${job} FAILED`)),
    ]);
    expect(stderr).toContain(`RUNDIR: jobs/${job}\n`);
    expect(readFileSync(join(bench.home, 'jobs', job, 'out/r.txt'), 'utf8')).toBe('hi\n');
    expect(await kube.admin(['get', 'job', job, '--ignore-not-found'])).toBe('');
  });

  test('under WAIT=0, results come by themselves, or with the next command after a restart', {
    timeout: 300_000,
  }, async ({ kubeWith, expect }) => {
    const { kube, bench } = await workbenchFor(kubeWith, namespace);
    const [on, off, later] = ['on', 'off', 'later'].map(unique);
    const ids = {};
    for (const job of [on, off, later]) {
      const sent = await bench.sh(`mkdir -p p; cd p; WAIT=0 JOB=${job} br '${POD_GATE}; ${WRITES}'`);
      expect(sent).toEqual({ code: 0, stdout: `${job} jobs/${job}\n` });
      ids[job] = await idOfJob(kube, job);
    }
    const logOf = (job) => join(bench.home, 'p/jobs', job, `${job}.log`);
    const expectResults = async (job) => {
      expect(readFileSync(logOf(job), 'utf8')).toBe('done\n');
      expect(statSync(join(logOf(job), '../large')).size).toBe(5_000_000);
      expect(await bench.sh(`cd p/jobs/${job} && sha256sum -c sum`)).toMatchObject({ code: 0 });
    };
    await kube.openGate(ids[on]);
    await until('the first log', () => existsSync(logOf(on)));
    await expectResults(on);

    await bench.stop();
    await runToItsEnd(kube, ids[off], namespace);
    // The dead keeper's lock is fresh, and only the container that it names tells that it is free.
    const lock = join(bench.home, '.local/state/sortie/locks', `keeper-${ids[later]}`);
    expect(readFileSync(lock, 'utf8')).toContain(' notebook/');
    await bench.start();
    expect(existsSync(logOf(off))).toBe(false);
    expect((await bench.sh(`bjobs ${off}`)).stdout).toMatch(new RegExp(`^${off} +Complete +1/1`, 'm'));
    await expectResults(off);

    // That one command has also replaced the keeper of the job that still runs.
    await kube.openGate(ids[later]);
    await until('the last log', () => existsSync(logOf(later)));
    await expectResults(later);
    expect(await bench.sh(`bdel ${on} ${off} ${later}`)).toMatchObject({ code: 0 });
    for (const id of Object.values(ids)) await kube.cleared(id);
  });
});
