import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { brunConfig, idOfJob, NAMESPACES, runToItsEnd, startTool, tool, WRITES } from '../support/brun.ts';
import { holderOf, killKeeper } from '../support/keeper.ts';
import { unique } from '../support/kube-admin.ts';
import { POD_GATE, test } from '../support/kube-site.ts';
import { until } from '../support/world.ts';

const PLACES = [
  ...NAMESPACES.map(([title, namespace]) => ({ title, namespace, more: {} })),
  { title: 'with a named workspace', namespace: 'research', more: { workspace: 'workspace' } },
];

function siteFor({ world, kubeWith }, namespace, more = {}) {
  const kube = kubeWith({ namespace, ...more });
  const root = kube.rootPath && { root: `/workspace/${kube.rootPath.split('/').at(-1)}` };
  world.configure(brunConfig(kube, namespace, { ...more, ...root }));
  return kube;
}

async function submitAndLeave(world, kube, line) {
  const JOB = unique('job');
  const sent = await tool(world, ['brun', `${POD_GATE}; ${line}`], { JOB, WAIT: '0' });
  if (sent.code !== 0) throw new Error(sent.stderr);
  const folder = join(world.project, 'jobs', JOB);
  return { name: JOB, id: await idOfJob(kube, JOB), folder, log: join(folder, `${JOB}.log`), said: sent.stderr };
}

describe.concurrent.for(PLACES)('brun $title', ({ namespace, more }) => {
  test('takes one shell line, and a context with its empty folders', async ({ world, kubeWith, expect }) => {
    siteFor({ world, kubeWith }, namespace, more);
    world.write({ 'a.cu': '', 'b.cu': '', hello: '#!/bin/sh\necho hi' }, 0o755);
    mkdirSync(join(world.project, 'out'));
    const JOB = unique('line');
    const { code, stdout, stderr } = await tool(
      world,
      ['br', './hello > out/r.txt;', 'ls', '*.cu', ';', 'echo', '$HOME'],
      { JOB },
    );
    expect([code, stdout], stderr).toEqual([0, 'a.cu\nb.cu\n/root\n']);
    expect(readFileSync(join(world.project, 'jobs', JOB, 'out/r.txt'), 'utf8')).toBe('hi\n');
  });

  test('under WAIT=0, sends a large context and brings 5 MB with no further command', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = siteFor({ world, kubeWith }, namespace, more);
    world.write({ data: randomBytes(3_000_000) });
    const job = await submitAndLeave(world, kube, `wc -c <data; ${WRITES}`);
    expect(existsSync(job.log)).toBe(false);
    await kube.openGate(job.id);
    await until('the log', () => existsSync(job.log));
    expect(statSync(join(job.folder, 'large')).size).toBe(5_000_000);
    expect(readFileSync(job.log, 'utf8')).toBe('3000000\ndone\n');
    expect(readdirSync(job.folder).filter((name) => !name.startsWith('.'))).toEqual([
      `${job.name}.log`,
      'large',
      'sum',
    ]);
    rmSync(job.folder, { recursive: true });
    // The GPU is free, and the Job stays until it is deleted.
    await kube.admin(['wait', '--for=condition=Complete', '--timeout=90s', `job/${job.name}`]);
    await until('the keeper to go', () => !holderOf(world, `keeper-${job.id}`));
    expect(await tool(world, ['bdel', job.name])).toMatchObject({ code: 0 });
    await kube.cleared(job.id);
    expect(existsSync(job.folder)).toBe(false);
  });

  test('under WAIT=0, the next command brings what came while the machine was off', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = siteFor({ world, kubeWith }, namespace, more);
    const job = await submitAndLeave(world, kube, WRITES);
    await killKeeper(world, job.id);
    await runToItsEnd(kube, job.id, namespace);
    const { stdout, stderr } = await tool(world, ['bjobs']);
    expect(stdout, stderr).toMatch(new RegExp(`^${job.name} +Complete +1/1`, 'm'));
    expect([readFileSync(job.log, 'utf8'), statSync(join(job.folder, 'large')).size]).toEqual(['done\n', 5_000_000]);

    await kube.admin(['delete', 'job', job.name]);
    expect((await tool(world, ['bjobs'])).stdout).not.toContain(job.name);
    await kube.cleared(job.id);
  });
});

describe.concurrent.for(NAMESPACES)('brun %s', ([, namespace]) => {
  test('brings the whole log though jobs/ was removed while the job ran', async ({ world, kubeWith, expect }) => {
    const kube = siteFor({ world, kubeWith }, namespace);
    const JOB = unique('tidy');
    const run = startTool(world, ['brun', `echo early; ${POD_GATE}; echo late`], { JOB });
    await until('the first line', () => run.stdout.includes('early'));
    rmSync(join(world.project, 'jobs'), { recursive: true });
    await kube.openGate(await idOfJob(kube, JOB));
    const { code, stdout, stderr } = await run.done;
    expect([code, stdout], stderr).toEqual([0, 'early\nlate\n']);
    expect(readFileSync(join(world.project, 'jobs', JOB, `${JOB}.log`), 'utf8')).toBe('early\nlate\n');
  });
});

describe.concurrent('brun', () => {
  test('with no storage, a pod holds its results for a day', async ({ world, kubeWith, expect }) => {
    const kube = siteFor({ world, kubeWith }, 'diskless');
    const job = await submitAndLeave(world, kube, 'true');
    expect(job.said).toMatch(/must be on within 1d of the job's end.* keeps its GPUs until then/);
    const [{ spec }] = await kube.objects(job.id, 'jobs');
    expect(spec.activeDeadlineSeconds).toBeGreaterThan(86_400 + 900);
  });

  test('results that went with their pod never read as success', async ({ world, kubeWith, expect }) => {
    const kube = siteFor({ world, kubeWith }, 'diskless', { hold: '1s' });
    const job = await submitAndLeave(world, kube, WRITES);
    await killKeeper(world, job.id);
    await kube.openGate(job.id);
    await kube.podEnds(job.id);
    expect(await tool(world, ['bjobs', job.name])).toMatchObject({
      stdout: expect.stringMatching(/ Lost +0\/1/),
      stderr: expect.stringContaining('outputs are lost'),
    });
    expect(await tool(world, ['bwait', job.name])).toMatchObject({
      code: 125,
      stdout: expect.stringMatching(/^done\n\*{3} ERROR: .*outputs are lost/s),
    });
  });

  test('a job whose image cannot be pulled is listed as failed, and can be deleted', async ({
    world,
    kubeWith,
    expect,
  }) => {
    const kube = siteFor({ world, kubeWith }, 'research', { start_grace: '1s' });
    const JOB = unique('typo');
    await tool(world, ['brun', 'true'], { JOB, WAIT: '0', IMAGE: 'Not An Image' });
    const id = await idOfJob(kube, JOB);
    await until('the failure', async () => / Failed /.test((await tool(world, ['bjobs', JOB])).stdout));
    const deletion = await tool(world, ['bdel', JOB]);
    expect(deletion.code, deletion.stderr).toBe(0);
    await kube.cleared(id);
  });
});
