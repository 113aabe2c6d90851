import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { parse } from 'yaml';
import { killKeeper } from '../support/keeper.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { treeOf } from '../support/tree.ts';
import { test, until } from '../support/world.ts';

const HERE = { SORTIE_ON: 'local', GPU: 'none' };
const start = (world, args, env = {}) => world.start(['compat', ...args], { env: { ...HERE, ...env } });
const tool = (world, args, env?) => start(world, args, env).done;
/** brun's own cluster, with no way to reach it. */
const offline = (world) => ({ SORTIE_ON: '', GPU: '', KUBECONFIG: join(world.root, 'no-kubeconfig') });
const gateOf = (world) => `until [ -e ${world.root}/gate ]; do sleep 0.1; done`;
const resultsOf = (world, name) => treeOf(join(world.project, 'jobs', name));

describe.concurrent('brun', () => {
  test('ignored files go in, secrets and old results do not, and every change comes back', async ({
    world,
    expect,
  }) => {
    world.write({ '.gitignore': 'a.out\n', '.env': 'KEY=1', 'sub/in': 'old\n', 'jobs/earlier/big': '' });
    world.write({ 'lost+found/x': '' });
    world.write({ 'a.out': '#!/bin/sh\nLC_ALL=C ls -A; echo new >> sub/in; echo made > sub/made' }, 0o755);
    world.git('init', '-q');
    const log = '.git\n.gitignore\na.out\nsub\nlast\n';
    expect(await tool(world, ['br', './a.out', '&&', 'echo', 'last'], { JOB: 'one' })).toMatchObject({
      code: 0,
      stdout: log,
      stderr: expect.stringMatching(/^Credentials stay home: \.env\. .*\nRUNDIR: jobs\/one\n$/),
    });
    expect(resultsOf(world, 'one')).toMatchObject({
      'one.log': log,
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

  test('a job can use git, its empty folders and an earlier result', async ({ world, expect }) => {
    world.write({ 'saved/.sortie-results': 'x', 'saved/r': 'earlier\n', 'a.cu': '' });
    const commit = world.commit();
    mkdirSync(join(world.project, 'out'));
    const line = ['git rev-parse HEAD > out/r.txt;', 'cat', 'saved/r', '&&', 'ls', '*.cu'];
    expect(await tool(world, ['br', ...line], { JOB: 'j', DEVPOD_NAME: 'bench-0' })).toMatchObject({
      code: 0,
      stdout: 'earlier\na.cu\n',
    });
    expect(resultsOf(world, 'j')['out/r.txt']).toBe(`${commit}\n`);
  });

  test('a home folder is a context only in a pod', async ({ world, expect }) => {
    expect(await tool(world, ['br', 'true'], { HOME: world.project })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is your home folder'),
    });
  });

  test("under WAIT=0 all results come by themselves, and are then the user's to change", async ({ world, expect }) => {
    const line = 'mkdir .cache; echo 1 | tee .cache/x out j.log';
    await tool(world, ['brun', line], { JOB: 'j', WAIT: '0', SORTIE_MAX_PULL: '1' });
    await until('the log', () => existsSync(join(world.project, 'jobs/j/j.log')));
    expect(resultsOf(world, 'j')).toMatchObject({ '.cache/x': '1\n', out: '1\n', 'j.log': '1\n', 'j.log.2': '1\n' });
    await until('the job to be complete', async () => /Complete/.test((await tool(world, ['bjobs'])).stdout));
    world.write({ 'jobs/j/out': 'edited' });
    const edited = resultsOf(world, 'j');
    expect((await tool(world, ['bdel', 'j'])).code).toBe(0);
    expect(resultsOf(world, 'j')).toEqual(edited);
  });

  test('a later brun brings the results that no keeper has', async ({ world, expect }) => {
    const { id, remoteDir } = await world.json(['compat', 'brun', `${gateOf(world)}; echo 1 >out`], {
      env: { ...HERE, JOB: 'j', WAIT: '0' },
    });
    await killKeeper(world, id);
    world.write({ '../gate': '' });
    await until('the end', () => existsSync(join(remoteDir, 'exit')));
    await tool(world, ['brun', 'true'], { CONTEXT: '0' });
    expect(resultsOf(world, 'j')).toMatchObject({ out: '1\n', 'j.log': '' });
  });

  test('results come back after the time limit, from CONTEXT_DIR', async ({ world, expect }) => {
    world.write({ 'code/in': 'kept' });
    const env = { JOB: 'slow', MAX_SEC: '600', CONTEXT_DIR: 'code' };
    expect((await tool(world, ['brun', 'sleep 600'], { MAX_SEC: '1' })).code).toBe(124);
    // It rings the runner's alarm itself, as a short limit could pass before the copy.
    const { code, stdout, stderr } = await tool(world, ['brun', 'cp in out; kill -ALRM $PPID; sleep 600'], env);
    expect([code, stderr]).toEqual([124, expect.stringContaining('RUNDIR: jobs/slow')]);
    expect(stdout).toMatch(/^\*{3} ERROR: slow FAILED.*Reason: timeout/ms);
    expect(resultsOf(world, 'slow').out).toBe('kept');
  });

  test('a job whose results could not all be copied is not deleted', async ({ world, expect }) => {
    await tool(world, ['brun', `${gateOf(world)}; mkdir d; echo 1 > d/f`], { JOB: 'stuck', WAIT: '0' });
    world.write({ 'jobs/stuck/d': 'in the way', '../gate': '' });
    expect(await tool(world, ['bwait', 'stuck'])).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('stuck is not deleted: d/f is not downloaded'),
    });
    expect((await tool(world, ['bjobs'])).stdout).toMatch(/^stuck +Fetching +0\/1/m);
    expect((await tool(world, ['bdel', 'stuck'])).code).toBe(125);
    rmSync(join(world.project, 'jobs/stuck/d'));
    expect((await tool(world, ['bdel', 'stuck'])).stdout).toBe('job.batch "stuck" deleted\n');
    expect(resultsOf(world, 'stuck')['d/f']).toBe('1\n');
  });

  test('bdel goes on past a job whose folder cannot be written, and says how to give it up', async ({
    world,
    expect,
  }) => {
    const env = { ...HERE, JOB: 'a', WAIT: '0' };
    const { id, remoteDir } = await world.json(['compat', 'brun', `${gateOf(world)}; echo 1 >out`], { env });
    world.write({ 'jobs/a/.sortie-partial': 'in the way', '../gate': '' });
    await until('the end', () => existsSync(join(remoteDir, 'exit')));
    await tool(world, ['brun', 'true'], { JOB: 'b', JOB_DELETE: '0' });
    expect(await tool(world, ['bdel'])).toMatchObject({
      code: 125,
      stdout: 'job.batch "b" deleted\n',
      stderr: expect.stringContaining(`To give them up: sortie gc --force ${id}`),
    });
    expect(existsSync(remoteDir)).toBe(true);
  });

  test('brun, bwait and bjobs exit with the outcome, with and without a context', async ({ world, expect }) => {
    expect(await tool(world, ['brun', 'true'], { CONTEXT: '0' })).toEqual({ code: 0, stdout: '', stderr: '' });
    expect((await tool(world, ['brun', 'exit 4'], { CONTEXT: '0', WAIT: '0', JOB: 'bad' })).stdout).toBe('bad\n');
    expect(await tool(world, ['bw', 'bad'], { JOB_DELETE: '0' })).toMatchObject({
      code: 4,
      stdout: expect.stringMatching(/^\*{3} ERROR: bad /),
    });
    expect(readdirSync(world.project)).toEqual([]);
    expect(await tool(world, ['bj'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^NAME +STATUS +COMPLETIONS +DURATION +AGE\nbad +Failed +0\/1 .*\n$/),
    });
  });

  test('the log streams, and neither Ctrl-C nor the end of the wait stops the job', async ({ world, expect }) => {
    const run = start(world, ['brun', `echo early; ${gateOf(world)}`], { JOB: 'long' });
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

  test("bare bdel asks at a terminal, and takes only the user's brun jobs", async ({ world, expect }) => {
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

  test('help needs no cluster, and a missing command is an error on stderr', async ({ world, expect }) => {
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

  test("the manifest has the GPU type's queue, and nothing that is not Kubernetes' own", async ({ world, expect }) => {
    const manifestOf = async (args, env) => parse((await tool(world, args, { ...offline(world), ...env })).stdout);
    const [none, gpu, cpu] = await Promise.all([
      manifestOf(['brun', 'true'], { VERBOSE: '1', GPU: 'h100', GPU_NUMREQ: '0' }),
      manifestOf(['brun', 'true'], { VERBOSE: '1', GPU: 'a100', GPU_NUMREQ: '2', NAME: 'fit', JOBID: '7' }),
      manifestOf(['batchtools', '-v', 'br', '--gpu=none', '--ima', 'app:1', 'true'], {}),
    ]);
    const queue = 'kueue.x-k8s.io/queue-name';
    expect(none.metadata.labels[queue]).toBe('h100-localqueue');
    expect(JSON.stringify(none)).not.toContain('nvidia.com/gpu');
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
      { image: 'app:1', resources: { requests: { cpu: '1', memory: '1Gi' }, limits: { cpu: '1', memory: '1Gi' } } },
    ]);
  });

  test("the port leaves the command's own flags alone, and prints RUNDIR on stdout", async ({ world, expect }) => {
    const args = ['batchtools', 'br', '--gpu', 'none', '--job-id', '1', '--no-job-delete', 'echo', '--na', '--no-wait'];
    expect((await tool(world, args)).stdout).toBe('--na --no-wait\nRUNDIR: jobs/job-none-1\n');
    expect((await tool(world, ['batchtools', 'bd'])).stdout).toBe('job.batch "job-none-1" deleted\n');
  });
});
