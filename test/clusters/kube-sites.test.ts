import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { BUSYBOX, KUEUE } from '../support/kube-admin.ts';
import { test } from '../support/kube-site.ts';
import { sh } from '../support/site.ts';
import { until } from '../support/world.ts';

const ISTIO = `[JSONPatch{op: "add", path: "/spec/containers/-", value: Object.spec.containers{
  name: "istio-proxy", image: "${BUSYBOX}", command: ["sh", "-c", "trap exit TERM; sleep 1000 & wait"]}}]`;

describe.concurrent("a site's habits", () => {
  test('a job and its helper pod fit a LimitRange, and more than its most is refused', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = kubeWith({ limit_memory: false });
    await kube.ownNamespace();
    const container = {
      type: 'Container',
      default: { cpu: '50m', memory: '64Mi' },
      min: { cpu: '20m' },
      max: { cpu: '500m', memory: '256Mi' },
    };
    await kube.create('v1', 'LimitRange', { spec: { limits: [container] } });
    const queue = await kube.create(KUEUE, 'LocalQueue', { spec: { clusterQueue: 'cpu' } });
    const id = await world.submit(['--queue', queue, '--cpus', '0.25', '--memory', '128M', ...sh('echo 42 >result')]);
    await kube.podEnds(id);
    expect((await kube.objects(id, 'pods'))[0].spec.containers[0].resources.limits).toEqual({
      cpu: '250m',
      memory: '128Mi',
    });
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
    expect(world.output(id, 'result')).toBe('42\n');
    expect(await world.sortie(['run', '--cpus', '8', '--', 'true'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/LimitRange .* at most 0.5 of cpu.*Lower --cpus/s),
    });
  });

  test('an injected sidecar is refused by name, until it is turned off', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    await kube.ownNamespace();
    const condition = `object.metadata.?labels[?"sidecar.istio.io/inject"].orValue("") != "false"`;
    await kube.mutate({ group: '', resource: 'pods', condition, patch: ISTIO });
    const complaint = async () => (await world.json(['check']))[0].findings.find(({ level }) => level === 'error');
    expect(await until('the policy to apply', complaint)).toMatchObject({
      subject: 'sidecars',
      message: expect.stringContaining('istio-proxy'),
    });
    const refused = await world.sortie(['run', '-d', '--', 'true']);
    expect(refused).toMatchObject({ code: 125, stderr: expect.stringMatching(/istio-proxy.*istio.io\/inject/s) });
    expect(await kube.admin(['get', 'jobs,pods,secrets,pvc', '-o', 'name'])).toBe('');

    kube.configure({ sidecars: ['istio-proxy'] });
    expect(await complaint()).toBeUndefined();
    kube.configure({ sidecars: undefined, labels: { 'sidecar.istio.io/inject': 'false' }, keep: true });
    expect(await complaint()).toBeUndefined();
    const id = await world.submit(sh('echo 42 >result'));
    await kube.podEnds(id);
    await world.json(['wait', id]);
    expect(world.output(id, 'result')).toBe('42\n');
    // The job's pod and its helper pod.
    expect(await kube.admin(['get', 'pods', '-o', 'jsonpath={.items[*].spec.containers[*].name}'])).toBe('job job');
  });

  test('a server that drops a field, as Kubernetes 1.28 does, gets no sweep', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith({ workspace: 'none' });
    await kube.ownNamespace();
    const patch = '[JSONPatch{op: "remove", path: "/spec/backoffLimitPerIndex"}]';
    await kube.mutate({ group: 'batch', resource: 'jobs', condition: 'has(object.spec.backoffLimitPerIndex)', patch });
    const sweep = ['--sweep', 'n=1,2', '--', 'false'];
    const pod = { restartPolicy: 'Never', containers: [{ name: 'job', image: BUSYBOX }] };
    const spec = { completionMode: 'Indexed', completions: 1, backoffLimitPerIndex: 0, template: { spec: pod } };
    const trial = JSON.stringify({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'trial' }, spec });
    await until('the policy to apply', async () => {
      const made = JSON.parse(await kube.admin(['create', '--dry-run=server', '-o', 'json', '-f', '-'], trial));
      return made.spec.backoffLimitPerIndex === undefined;
    });
    expect(await world.sortie(['run', '-d', ...sweep])).toMatchObject({
      code: 125,
      stderr: expect.stringMatching(/backoffLimitPerIndex.*1\.29/s),
    });
    expect(await kube.admin(['get', 'jobs,secrets', '-o', 'name'])).toBe('');
  });

  test('a MIG slice is not hidden from its job, nor may an autoscaler evict it', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = kubeWith({ workspace: 'none', keep: true });
    const slice = `nvidia.com/mig-${kube.labels.site}`;
    const offer = (amount) => {
      const status = { capacity: { [slice]: amount }, allocatable: { [slice]: amount } };
      return kube.admin([
        'patch',
        'node',
        'kube',
        '--subresource=status',
        '--type=merge',
        '-p',
        JSON.stringify({ status }),
      ]);
    };
    const seen = async () => world.json(['run', ...sh('env | grep NVIDIA_VISIBLE_DEVICES || echo unset')]);
    expect(world.output((await seen()).id, 'sortie.log')).toBe('NVIDIA_VISIBLE_DEVICES=void\n');
    await offer('1');
    try {
      kube.configure({ resources: { [slice]: 1 } });
      const { id } = await seen();
      expect(world.output(id, 'sortie.log')).toBe('unset\n');
      expect((await kube.objects(id, 'pods'))[0].metadata.annotations).toMatchObject({
        'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
        'karpenter.sh/do-not-disrupt': 'true',
      });
    } finally {
      await offer(null);
    }
  });

  test('a large folder runs on a volume with no hard links', async ({ world, kubeWith, expect }) => {
    kubeWith({ workspace_class: 'fuse' });
    writeFileSync(join(world.project, 'large'), randomBytes(3_000_000));
    const job = await world.json(['run', ...sh('ln large link 2>/dev/null || wc -c <large >size')]);
    expect(job).toMatchObject({ state: 'succeeded' });
    expect(world.output(job.id, 'size')).toBe('3000000\n');
  });
});
