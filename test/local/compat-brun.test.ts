import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { parse } from 'yaml';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { treeOf } from '../support/tree.ts';
import { test, until } from '../support/world.ts';

const HERE = { SORTIE_ON: 'local', GPU: 'none' };
const start = (world, args, env = {}) => world.start(['compat', ...args], { env: { ...HERE, ...env } });
const tool = (world, args, env?) => start(world, args, env).done;
/** brun's own cluster, with no way to reach it. */
const offline = (world) => ({ SORTIE_ON: '', GPU: '', KUBECONFIG: join(world.root, 'no-kubeconfig') });
const resultsOf = (world, name) => treeOf(join(world.project, 'jobs', name));

describe.concurrent('brun', () => {
  test('B7: ignored files go in, secrets and old results do not, and every change comes back', async ({
    world,
    expect,
  }) => {
    world.write({ '.gitignore': 'a.out\n', '.env': 'KEY=1', 'sub/in': 'old\n', 'jobs/earlier/big': '' });
    world.write({ 'a.out': '#!/bin/sh\nLC_ALL=C ls -A; echo new >> sub/in; echo made > sub/made' }, 0o755);
    world.git('init', '-q');
    const log = '.gitignore\na.out\nsub\nlast\n';
    expect(await tool(world, ['br', './a.out', '&&', 'echo', 'last'], { JOB: 'one' })).toMatchObject({
      code: 0,
      stdout: log,
      stderr: expect.stringMatching(
        /^Wrote .*jobs\/.sortie-results.*\nCredentials stay home: \.env\. .*\nRUNDIR: jobs\/one\n$/,
      ),
    });
    expect(resultsOf(world, 'one')).toMatchObject({
      'one.log': '-> sortie.log',
      'sortie.log': log,
      'sub/in': 'old\nnew\n',
      'sub/made': 'made\n',
    });
    expect((await tool(world, ['blog', 'jobs/one'])).stdout).toBe(log);
    expect(await tool(world, ['brun', 'true'], { JOB: 'one' })).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('another name'),
    });
  });

  test('B7: results come back after the time limit, from CONTEXT_DIR', async ({ world, expect }) => {
    world.write({ 'code/in': 'kept' });
    const env = { JOB: 'slow', MAX_SEC: '600', CONTEXT_DIR: 'code' };
    expect((await tool(world, ['brun', 'sleep 600'], { MAX_SEC: '1' })).code).toBe(124);
    // It rings the runner's alarm itself, as a short limit could pass before the copy.
    const { code, stderr } = await tool(world, ['brun', 'cp in out; kill -ALRM $PPID; sleep 600'], env);
    expect([code, stderr]).toEqual([124, expect.stringMatching(/ERROR: slow.*reason: timeout.*RUNDIR: jobs\/slow/s)]);
    expect(resultsOf(world, 'slow').out).toBe('kept');
  });

  test('B7: a job whose results could not all be copied is not deleted', async ({ world, expect }) => {
    await tool(world, ['brun', 'mkdir d; echo 1 > d/f'], { JOB: 'stuck', WAIT: '0' });
    world.write({ 'jobs/stuck/d': 'in the way' });
    expect((await tool(world, ['bwait', 'stuck'])).stderr).toContain('stuck is not deleted: d/f is not home');
    expect((await tool(world, ['bdel', 'stuck'])).code).toBe(125);
    rmSync(join(world.project, 'jobs/stuck/d'));
    expect((await tool(world, ['bdel', 'stuck'])).stdout).toBe('job.batch "stuck" deleted\n');
    expect(resultsOf(world, 'stuck')['d/f']).toBe('1\n');
  });

  test('B2: brun, bwait and bjobs exit with the outcome, with and without a context', async ({ world, expect }) => {
    expect(await tool(world, ['brun', 'true'], { CONTEXT: '0' })).toEqual({ code: 0, stdout: '', stderr: '' });
    expect((await tool(world, ['brun', 'exit 4'], { CONTEXT: '0', WAIT: '0', JOB: 'bad' })).stdout).toBe('bad\n');
    expect(await tool(world, ['bw', 'bad'], { JOB_DELETE: '0' })).toMatchObject({ code: 4, stdout: '' });
    expect(await tool(world, ['bj'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^NAME +STATUS +COMPLETIONS +DURATION +AGE\nbad +Failed +0\/1 .*\n$/),
    });
  });

  test('B5: the log streams, and neither Ctrl-C nor the end of the wait stops the job', async ({ world, expect }) => {
    const gate = join(world.root, 'gate');
    const run = start(world, ['brun', `echo early; until [ -e ${gate} ]; do sleep 0.1; done`], { JOB: 'long' });
    await until('the first line', () => run.stdout === 'early\n');
    const watch = start(world, ['bjobs'], { WATCH: '1' });
    run.child.kill('SIGINT');
    expect(await run.done).toMatchObject({ code: 130, stderr: expect.stringContaining('bwait long') });
    expect(await tool(world, ['bwait', 'long'], { JOB_WAIT_TMOUT: '1' })).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('long goes on'),
    });
    await until('the table', () => /long +Running/.test(watch.stdout));
    world.write({ '../gate': '' });
    expect((await tool(world, ['bwait', 'long'])).code).toBe(0);
    await until('the change', () => /long +Complete +1\/1/.test(watch.stdout));
  });

  test("B10: bare bdel asks at a terminal, and takes only the user's brun jobs", async ({ world, expect }) => {
    const native = await world.submit(['--', 'sleep', '600']);
    for (const JOB of ['a', 'b']) await tool(world, ['brun', `echo ${JOB} | tee out; sleep 600`], { JOB, WAIT: '0' });
    await until('both logs', async () => (await tool(world, ['bl', 'b', 'a'])).stdout === 'b\na\n');
    const terminal = onTerminal(world, 'SORTIE_ON=local sortie compat bdel');
    await until('the question', () => terminal.stdout.includes('Stop a, b? [y/N]'));
    terminal.type('\n');
    expect(await terminal.done).toMatchObject({ code: 130 });
    expect(await tool(world, ['bdel', 'a', 'typo'])).toMatchObject({ code: 2, stdout: '' });
    expect((await tool(world, ['bd'])).stdout).toBe('job.batch "a" deleted\njob.batch "b" deleted\n');
    expect(resultsOf(world, 'b').out).toBe('b\n');
    expect((await world.json(['status', native])).state).toBe('running');
  });

  test('B9: help needs no cluster, and a missing command is an error on stderr', async ({ world, expect }) => {
    const env = offline(world);
    expect(await tool(world, ['brun', '-h'], env)).toMatchObject({ code: 0, stdout: expect.stringContaining('GPU') });
    for (const [args, cause] of [
      [['brun'], 'no command'],
      [['brun', '--gpu', 'a100', 'true'], 'has no flag --gpu'],
      [['batchtools', 'bw', 'x'], 'has no command bw'],
      [['batchtools', 'br', '--max-sec', 'soon', 'true'], '--max-sec: "soon"'],
    ])
      expect(await tool(world, args, env)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(cause) });
    expect([readdirSync(world.project), existsSync(world.home)]).toEqual([[], false]);
  });

  test("B8: the manifest has the GPU type's queue, and nothing that is not Kubernetes' own", async ({
    world,
    expect,
  }) => {
    const manifestOf = async (args, env) => parse((await tool(world, args, { ...offline(world), ...env })).stdout);
    const [gpu, cpu] = await Promise.all([
      manifestOf(['brun', 'true'], { VERBOSE: '1', GPU: 'a100', GPU_NUMREQ: '2', NAME: 'fit', JOBID: '7' }),
      manifestOf(['batchtools', '-v', 'br', '--gpu=none', '--ima', 'app:1', 'true'], {}),
    ]);
    const queue = 'kueue.x-k8s.io/queue-name';
    expect(gpu.metadata).toMatchObject({ name: 'fit-a100-7', labels: { [queue]: 'a100-localqueue' } });
    expect(gpu.spec.template.spec.containers).toMatchObject([
      { image: expect.stringContaining('csw-run-f25'), resources: { limits: { 'nvidia.com/gpu': '2' } } },
    ]);
    expect(JSON.stringify(gpu)).not.toMatch(/maximumExecutionTimeSeconds|test_name/);
    expect(cpu.metadata).toMatchObject({
      name: expect.stringMatching(/^job-none-[0-9a-f]{32}$/),
      labels: { [queue]: 'dummy-localqueue' },
    });
    expect(cpu.spec.template.spec.containers).toMatchObject([
      { image: 'app:1', resources: { requests: { cpu: '1', memory: '1Gi' } } },
    ]);
  });

  test("the port leaves the command's own flags alone, and prints RUNDIR on stdout", async ({ world, expect }) => {
    const args = ['batchtools', 'br', '--gpu', 'none', '--job-id', '1', '--no-job-delete', 'echo', '--na', '--no-wait'];
    expect((await tool(world, args)).stdout).toBe('--na --no-wait\nRUNDIR: jobs/job-none-1\n');
    expect((await tool(world, ['batchtools', 'bd'])).stdout).toBe('job.batch "job-none-1" deleted\n');
  });
});
