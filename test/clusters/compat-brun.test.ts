import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, inject } from 'vitest';
import { BUSYBOX, unique, volumePath } from '../support/kube-admin.ts';
import { POD_GATE, test } from '../support/kube-site.ts';
import { testbedEnv } from '../support/testbed.ts';
import { treeOf } from '../support/tree.ts';
import { until } from '../support/world.ts';

const LAPTOP = { KUBECONFIG: testbedEnv.KUBECONFIG, IMAGE: BUSYBOX };
const start = (world, args, env = {}) => world.start(['compat', ...args], { env: { ...LAPTOP, ...env } });
const tool = (world, args, env?) => start(world, args, env).done;

describe.concurrent('brun', () => {
  test('B1: from a workbench pod, a failed command fails brun, and its results come back', async ({
    kubeWith,
    expect,
  }) => {
    const kube = kubeWith();
    const spec = { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } };
    const claimName = await kube.create('v1', 'PersistentVolumeClaim', { spec });
    await kube.admin(['wait', '--for=jsonpath={.status.phase}=Bound', '--timeout=90s', `pvc/${claimName}`]);
    const tools = volumePath(claimName);
    const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/\/\S+/g);
    for (const file of [process.execPath, ...libraries])
      cpSync(file, join(tools, basename(file)), { dereference: true });
    cpSync(inject('dist'), join(tools, 'dist'), { recursive: true });
    const job = unique('bench');
    // The outputs are too large for the job's pod to wait, so they need a porter, whose queue is missing here.
    const script = `mkdir /tmp/p && cd /tmp/p && echo hello >in && echo in >.gitignore
JOB=${job} IMAGE=${BUSYBOX} /tools/ld-linux* --library-path /tools /tools/node /tools/dist/sortie.cjs compat brun 'cp in out; head -c 9000000 /dev/urandom >large; echo ran; exit 3'
echo "ended with $?, $(cat jobs/${job}/out), $(wc -c <jobs/${job}/large)"`;
    const container = { name: 'bench', image: BUSYBOX, command: ['sh', '-c', script] };
    const pod = await kube.create('v1', 'Pod', {
      spec: {
        serviceAccountName: 'workbench',
        restartPolicy: 'Never',
        volumes: [{ name: 'tools', persistentVolumeClaim: { claimName } }],
        containers: [{ ...container, volumeMounts: [{ name: 'tools', mountPath: '/tools' }] }],
      },
    });
    await kube.admin(['wait', '--for=jsonpath={.status.phase}=Succeeded', '--timeout=100s', `pod/${pod}`]);
    const log = await kube.admin(['logs', pod]);
    expect(log.split('\n'), log).toEqual(
      expect.arrayContaining(['ran', `RUNDIR: jobs/${job}`, 'ended with 3, hello, 9000000']),
    );
    expect(await kube.admin(['get', 'job', job, '--ignore-not-found'])).toBe('');
  });

  test("B10: from a laptop, each sibling sees each job under brun's name", async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    world.configure({ clusters: { brun: { type: 'kubernetes', labels: kube.labels } } });
    const [a, b] = [unique('a'), unique('b')];
    const submit = (JOB) =>
      tool(world, ['brun', `echo ${JOB} | tee out; ${POD_GATE}`], { JOB, WAIT: '0', GPU: 'h100' });
    expect((await Promise.all([a, b].map(submit))).map(({ stdout }) => stdout)).toEqual([
      `${a} jobs/${a}\n`,
      `${b} jobs/${b}\n`,
    ]);
    await until('both logs', async () => (await tool(world, ['blog', b, a])).stdout === `${b}\n${a}\n`);
    const podOf = async (job) => (await kube.admin(['get', 'pods', '-l', `job-name=${job}`, '-o', 'name'])).trim();
    const [podA, podB] = await Promise.all([a, b].map(podOf));
    const admin = { KUBECONFIG: testbedEnv.TESTBED_ADMIN_KUBECONFIG };
    await until(
      'Kueue to count them',
      async () =>
        /^h100\t admitted: [1-9]/m.test((await tool(world, ['bq'])).stdout) &&
        /^h100\t admitted: [1-9]/m.test((await tool(world, ['bqstat'], admin)).stdout),
    );
    const [pods, byPod, queues, ownQueues, nodes, ownNodes, clash] = await Promise.all([
      tool(world, ['bpods', b, a]),
      tool(world, ['batchtools', 'bl', basename(podB)]),
      tool(world, ['bqstat'], admin),
      tool(world, ['bq']),
      tool(world, ['bps'], admin),
      tool(world, ['bs', 'kube']),
      tool(world, ['brun', 'true'], { JOB: a, WAIT: '0', JOBS_DIR: 'elsewhere' }),
    ]);
    expect([pods.stdout, byPod.stdout]).toEqual([`${podB}\n${podA}\n`, `${b}\n`]);
    expect(queues.stdout).toMatch(/^h100\t admitted: [1-9]\d* pending: \d+ reserved: [1-9]\d* GPUS:8 BestEffortFIFO$/m);
    expect(ownQueues.stdout).toMatch(/^h100\t admitted: [1-9].* GPUS:\? \?$/m);
    for (const { stdout } of [nodes, ownNodes])
      expect(stdout).toMatch(new RegExp(`^kube: BUSY \\d+ .*research/${basename(podA)}`));
    expect([nodes.stderr, ownNodes.stderr]).toEqual(['', expect.stringContaining('only this namespace')]);
    expect(clash).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining(a) });

    const deletion = await tool(world, ['bdel', `job.batch/${a}`, b]);
    expect(deletion.code, deletion.stderr).toBe(0);
    expect(treeOf(join(world.project, 'jobs', a)).out).toBe(`${a}\n`);
    expect(await kube.admin(['get', 'job', a, b, '--ignore-not-found'])).toBe('');
  });

  test('B11: the port waits for a queued job, and (B5) that time is not part of its timeout', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const queue = await kubeWith().stoppedQueue();
    const flags = ['--gpu', 'none', '--image', BUSYBOX, '--timeout', '19', '--no-context'];
    const run = start(world, ['batchtools', 'br', ...flags, 'echo', 'ran'], { SORTIE_QUEUE: queue.name });
    await until('the job to have waited for longer than its timeout', async () =>
      /Suspended +0\/1 +([2-9]\ds|1\d\ds|\d+m)/.test((await tool(world, ['bjobs'])).stdout),
    );
    await queue.open();
    expect(await run.done).toMatchObject({ code: 0, stdout: 'ran\n' });
  });

  test('B3: a refused job is an error, also under WAIT=0', async ({ world, expect }) => {
    expect(await tool(world, ['brun', 'true'], { WAIT: '0', GPU: 'none' })).toMatchObject({
      code: 125,
      stdout: '',
      stderr: expect.stringMatching(/no queue "dummy-localqueue".*SORTIE_QUEUE/s),
    });
  });
});
