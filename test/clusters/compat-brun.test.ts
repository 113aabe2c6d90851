import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, join } from 'node:path';
import { describe } from 'vitest';
import { brunConfig, NAMESPACES, startTool, tool, WRITES } from '../support/brun.ts';
import { BUSYBOX, unique } from '../support/kube-admin.ts';
import { POD_GATE, test } from '../support/kube-site.ts';
import { testbedEnv } from '../support/testbed.ts';
import { treeOf } from '../support/tree.ts';
import { until } from '../support/world.ts';

/** A Job with the shape of one that the original submits. With `from`, it names the workbench that has its context. */
function plainJob(kube, name, line, from?) {
  const copy = from ? `export RSYNC_RSH=none; : ${from}:/context; ` : '';
  const containers = [{ name: `${name}-container`, image: BUSYBOX, command: ['/bin/sh', '-c', copy + line] }];
  const template = { spec: { restartPolicy: 'Never', terminationGracePeriodSeconds: 0, containers } };
  return kube.create('batch/v1', 'Job', { spec: { backoffLimit: 0, template } }, name);
}

describe.concurrent('brun', () => {
  test.for(NAMESPACES)(
    'under WAIT=0 and %s, results come with no further command',
    async ([, namespace], { world, kubeWith, expect }) => {
      world.configure(brunConfig(kubeWith({ namespace }), namespace));
      world.write({ 'a.cu': '' });
      mkdirSync(join(world.project, 'out'));
      const JOB = unique('job');
      const sent = await tool(world, ['br', 'ls', '*.cu', '>out/r.txt;', WRITES], { JOB, WAIT: '0' });
      expect(sent.code, sent.stderr).toBe(0);
      const inResults = (path) => join(world.project, 'jobs', JOB, path);
      await until('the log', () => existsSync(inResults(`${JOB}.log`)));
      expect(readFileSync(inResults('large')).length).toBe(5_000_000);
      expect([`${JOB}.log`, 'out/r.txt'].map((path) => readFileSync(inResults(path), 'utf8'))).toEqual([
        'done\n',
        'a.cu\n',
      ]);
    },
  );

  test('the siblings see the Jobs that the original submitted', async ({ world, kubeWith, expect }) => {
    const kube = kubeWith();
    world.configure(brunConfig(kube, await kube.ownNamespace()));
    await plainJob(kube, 'bad', 'printf oops; exit 7');
    await plainJob(kube, 'mine', 'echo mine; sleep 600', hostname());
    await plainJob(kube, 'theirs', 'echo theirs; sleep 600', `x${hostname()}`);
    const failure = await tool(world, ['bwait', 'bad'], { JOB_DELETE: '0' });
    expect([failure.code, failure.stdout]).toEqual([
      7,
      expect.stringMatching(/^oops\n\*{3} ERROR: bad .*Exit Code: 7/s),
    ]);
    await until('both logs', async () => (await tool(world, ['blog', 'theirs', 'mine'])).stdout === 'theirs\nmine\n');
    const pod = (await kube.admin(['get', 'pods', '-l', 'job-name=mine', '-o', 'name'])).trim();
    const [jobs, pods, byPod, ofPort, late] = await Promise.all([
      tool(world, ['bjobs']),
      tool(world, ['bpods', 'jobs/mine']),
      tool(world, ['batchtools', 'bl', basename(pod)]),
      tool(world, ['batchtools', 'bj']),
      tool(world, ['bwait', 'mine'], { JOB_WAIT_TMOUT: '1' }),
    ]);
    expect(jobs.stdout).toMatch(/^NAME .*\nbad +Failed +0\/1 .*\nmine +Running +0\/1 .*\ntheirs +Running .*\n$/);
    // These Jobs name no queue.
    expect([pods.stdout, byPod.stdout, ofPort.stdout]).toEqual([`${pod}\n`, 'mine\n', '']);
    expect(late).toMatchObject({ code: 125, stderr: expect.stringContaining('mine goes on') });

    expect(await tool(world, ['bdel'])).toMatchObject({
      stdout: 'job.batch "mine" deleted\n',
      stderr: expect.stringContaining('Leaving 2 jobs'),
    });
    expect((await tool(world, ['bwait', 'bad'])).code).toBe(7);
    expect((await tool(world, ['bdel', 'job.batch/theirs'])).stdout).toBe('job.batch "theirs" deleted\n');
    expect(await kube.admin(['get', 'jobs', '-o', 'name'])).toBe('');
  });

  test("another state folder's job is not deleted, nor by a bare bdel one in another namespace", async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = kubeWith();
    world.configure(brunConfig(kube, 'research'));
    const JOB = unique('held');
    await tool(world, ['brun', 'true'], {
      JOB,
      WAIT: '0',
      GPU: 'none',
      SORTIE_QUEUE: (await kube.stoppedQueue()).name,
    });
    expect(await tool(world, ['bdel', JOB], { SORTIE_HOME: join(world.root, 'other') })).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('results may not be downloaded'),
    });
    world.configure(brunConfig(kube, 'capped'));
    expect(await tool(world, ['bdel'])).toMatchObject({ code: 0, stdout: '' });
    expect((await tool(world, ['bdel', JOB])).stdout).toBe(`job.batch "${JOB}" deleted\n`);
  });

  test("from a laptop, each sibling sees each job under brun's name", async ({ world, kubeWith, expect }) => {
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

  test('the port waits for a queued job, and that time is not part of its timeout', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const queue = await kubeWith().stoppedQueue();
    const flags = ['--gpu', 'none', '--image', 'testbed.local/bash:1', '--timeout', '19', '--no-context'];
    const NAME = unique('port');
    const args = ['batchtools', 'br', '--name', NAME, ...flags, 'echo', '$0'];
    const run = startTool(world, args, { SORTIE_QUEUE: queue.name });
    await until('the job to have waited for longer than its timeout', async () =>
      (await tool(world, ['bjobs'])).stdout
        .split('\n')
        .some((line) => line.startsWith(NAME) && /Suspended +0\/1 +([2-9]\ds|1\d\ds|\d+m)/.test(line)),
    );
    await queue.open();
    expect(await run.done).toMatchObject({ code: 0, stdout: '/bin/bash\n' });
  });

  test('a refused job is an error, also under WAIT=0', async ({ world, expect }) => {
    expect(await tool(world, ['brun', 'true'], { WAIT: '0', GPU: 'none' })).toMatchObject({
      code: 125,
      stdout: '',
      stderr: expect.stringMatching(/no queue "dummy-localqueue".*SORTIE_QUEUE/s),
    });
  });
});
