import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { afterAll, test } from 'vitest';
import { casesOn } from './cases.ts';
import { BUSYBOX, kubectl, openInPod, rootPathOf, unique, volumePath } from './kube-admin.ts';
import { StandInRunai } from './runai-stand-in.ts';
import { testbedEnv } from './testbed.ts';
import { until } from './world.ts';

/** CI has time for only a part of the Run:ai cases. */
export const TESTS_ALL = Boolean(process.env.SORTIE_TEST_ALL);

const NAMESPACE = 'runai-ada';
export const STAND_IN_ACCESS = {
  kubeconfig: testbedEnv.KUBECONFIG,
  kubectl: execFileSync('sh', ['-c', 'command -v kubectl'], { env: testbedEnv, encoding: 'utf8' }).trim(),
};

/** Each way to reach Run:ai: the stand-in's generation, and whether there is a kubeconfig. */
const WAYS = {
  v1: { generation: 1, kubeconfig: STAND_IN_ACCESS.kubeconfig },
  v2: { generation: 2, kubeconfig: STAND_IN_ACCESS.kubeconfig },
  'v1-alone': { generation: 1, use_api: false, workspace: 'none' },
  'v2-alone': { generation: 2, use_api: false, workspace: 'none' },
  api: { route: 'api', kubeconfig: STAND_IN_ACCESS.kubeconfig },
  kai: { scheduler: 'kai', namespace: NAMESPACE, kubeconfig: STAND_IN_ACCESS.kubeconfig },
};

/** Runs kubectl in the project's namespace, as the administrator. */
export const inProject = (args, input?) => kubectl(['-n', NAMESPACE, ...args], input);

/** The objects of these kinds that belong to a job. */
export async function objectsOf(id, kinds) {
  return JSON.parse(await inProject(['get', kinds, '-l', `sortie/id=${id}`, '-o', 'json'])).items;
}

/** Lets in a job's pod that waits at a scheduling gate, as those in the stand-in's pool `full` do. */
export async function admit(id) {
  const gated = async () => (await objectsOf(id, 'pods')).find(({ spec }) => spec.schedulingGates);
  const { metadata } = await until(`a pod of ${id} to wait`, gated);
  await inProject(['patch', 'pod', metadata.name, '--type', 'merge', '-p', '{"spec": {"schedulingGates": null}}']);
}

/** Gives an `it` for each of these ways. Those after the first `usual` run only with `SORTIE_TEST_ALL`. */
export function casesOnEach(ways, usual = 1) {
  const skipped = (way) => (title) => test.skip(`${way}: ${title} (needs SORTIE_TEST_ALL=1)`, () => {});
  return ways.map((way, index) => (TESTS_ALL || index < usual ? casesOn(runaiTarget(way)) : skipped(way)));
}

export function runaiTarget(way, { settings = {}, skip = undefined } = {}) {
  const { generation, ...keys } = WAYS[way];
  const suite = unique('runai');
  const [folders, standIns] = [[], new Map()];
  afterAll(async () => {
    if (!standIns.size) return;
    await inProject(['delete', 'jobs,pytorchjobs,pvc', '-l', `suite=${suite}`, '--wait=false']);
    for (const standIn of standIns.values()) standIn?.remove();
    for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  });

  return {
    name: way,
    skip,
    runaiOf: (world): StandInRunai => standIns.get(world),
    cluster(world) {
      const standIn = generation && new StandInRunai(generation, STAND_IN_ACCESS);
      standIns.set(world, standIn);
      const cluster = {
        ...{ type: 'runai', project: 'ada', image: BUSYBOX, poll: '1s', labels: { suite } },
        ...{ volumes: { '/data': 'datasets' }, ...keys, ...settings },
        ...(standIn && { command: standIn.program }),
        ...('workspace' in settings && { root: `/workspace/${unique('test')}` }),
      };
      if (cluster.root) folders.push(rootPathOf({ ...cluster, namespace: NAMESPACE }));
      return cluster;
    },
    inJob({ id, remoteDir }, line) {
      const work = `${remoteDir ?? `${generation ? '/tmp' : ''}/.sortie/pod/root/jobs/${id}`}/work`;
      return openInPod(NAMESPACE, id, `cd ${work} && ${line}`);
    },
    hold: generation && { flags: ['--node-pools', 'full'], release: ({ id }) => admit(id) },
    lastingFolder() {
      const clientPath = mkdtempSync(join(volumePath('datasets', NAMESPACE), 'lasting-'));
      chmodSync(clientPath, 0o777);
      folders.push(clientPath);
      return { path: `/data/${basename(clientPath)}`, clientPath };
    },
  };
}
