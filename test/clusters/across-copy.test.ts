import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { inject } from 'vitest';
import { kubeCluster, rootPathOf } from '../support/kube-admin.ts';
import { test } from '../support/race-track.ts';
import { relayTo } from '../support/relay.ts';
import { sshCluster } from '../support/ssh-target.ts';
import { hostPath } from '../support/testbed.ts';
import { writeTree } from '../support/transfers.ts';
import { pathsIn, treeOf } from '../support/tree.ts';

const MIB = 1024 ** 2;

test.for(['alpha', 'beta'])(
  'goes on inside a file after the link to %s is cut',
  async (cut, { world, track, expect, onTestFinished }) => {
    const { alpha, beta } = track;
    const relay = await relayTo(world, track[cut], onTestFinished);
    alpha.write('from/large', randomBytes(96 * MIB));
    const { copy } = await import(join(inject('dist'), 'index.js'));
    const copyWith = (onProgress) =>
      copy(`alpha:${alpha.dir}/from`, `beta:${beta.dir}/to`, { cwd: world.project, env: world.env, onProgress });
    await expect(copyWith(({ bytes }) => bytes > 48 * MIB && relay.drop())).rejects.toMatchObject({
      kind: 'unreachable',
      message: expect.stringContaining(cut),
    });
    expect(readdirSync(beta.path('to'))).toEqual(['.sortie-partial']);
    const [waiting] = readdirSync(beta.path('to/.sortie-partial'));
    expect(statSync(beta.path(`to/.sortie-partial/${waiting}`)).mode & 0o077).toBe(0);

    const progress = [];
    expect(await copyWith(({ bytes }) => progress.push(bytes))).toMatchObject({ files: ['large'], problems: [] });
    expect(progress[0]).toBeGreaterThan(24 * MIB);
    expect(readFileSync(beta.path('to/large')).equals(readFileSync(alpha.path('from/large')))).toBe(true);
    expect(pathsIn(beta.path('to'))).toEqual(['large']);
  },
);

test('names what it may not read or write, and copies the rest', async ({ world, track: { alpha, beta }, expect }) => {
  await alpha.ssh(`cd ${alpha.dir}; mkdir -p from/closed; cd from; for name in a b c; do echo $name >$name; done
    head -c 20000000 /dev/zero >large; touch -t 202001010000 *; chmod 0 b large closed`);
  const { code, stderr } = await world.sortie(['copy', `alpha:${alpha.dir}/from`, `beta:${beta.dir}/to`]);
  expect(code).toBe(125);
  for (const name of ['b', 'large'])
    expect(stderr).toContain(`${name} was not copied: its mode does not let you read it`);
  expect(stderr).toMatch(/closed.*Permission denied/);
  expect(treeOf(beta.path('to'))).toEqual({ a: 'a\n', c: 'c\n' });

  await beta.ssh(`mkdir -m 555 ${beta.dir}/shut`);
  const refused = await world.sortie(['copy', `alpha:${alpha.dir}/from/a`, `beta:${beta.dir}/shut`]);
  expect(refused).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(/beta: cannot write to .*shut: .*Permission denied/),
  });
});

test('copies a file to a named workspace, and to no other place in a pod', async ({ world, expect }) => {
  const kube = kubeCluster({ workspace: 'workspace' });
  world.configure({ clusters: { kube, bare: kubeCluster() } });
  world.write({ file: 'text' });
  await world.json(['copy', 'file', `kube:${basename(kube.root)}/renamed`]);
  expect(treeOf(rootPathOf(kube))).toEqual({ renamed: 'text' });
  for (const [target, said] of [
    ['kube:/tmp/file', '/tmp/file is outside the workspace of kube'],
    ['kube:../tmp', '/tmp is outside the workspace of kube'],
    ['bare:file', 'bare has no disk that outlasts its jobs'],
  ])
    expect(await world.sortie(['copy', 'file', target])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(said),
    });
  expect(await world.json(['copy', 'file', `kube:${kube.root}/new/`, '--dry-run'])).toMatchObject({ files: ['file'] });
  expect(existsSync(join(rootPathOf(kube), 'new'))).toBe(false);
});

test('copies from an ssh machine, and within one host that allows few channels', async ({
  world,
  track: { beta },
  expect,
  onTestFinished,
}) => {
  world.use('box', sshCluster('box1'));
  const folder = `/scratch/ada/${basename(beta.dir)}`;
  onTestFinished(() => rmSync(hostPath('box1', folder), { recursive: true, force: true }));
  const files = Object.fromEntries(Array.from({ length: 5001 }, (_, at) => [`${at}`, `${at}`]));
  writeTree(join(world.project, 'from'), files);
  const way = ['from', `box:${folder}`, `beta:${beta.dir}/one`, `beta:${beta.dir}/two`];
  for (const [at, target] of way.slice(1).entries()) await world.json(['copy', way[at], target]);
  expect(treeOf(beta.path('two'))).toEqual(files);
});
