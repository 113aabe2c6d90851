import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from '../contract/jobs.ts';
import { test, until } from '../support/world.ts';

const gate = (world) => `until [ -e ${world.root}/go ]; do sleep 0.1; done`;
const openGate = (world) => writeFileSync(join(world.root, 'go'), '');
const staged = (world) => readdirSync(join(world.root, 'b', 'staged'));
const LIST = 'cd "$SORTIE_FROM" && find -L . -mindepth 1 | LC_ALL=C sort';

/** Two clusters that share no root. Jobs go to `a` by default. */
function twoRoots(world) {
  const cluster = (name) => ({ type: 'local', root: join(world.root, name), poll: '200ms' });
  world.configure({ defaults: { on: 'a' }, clusters: { a: cluster('a'), b: cluster('b') } });
  world.write({ 'code.txt': 'code\n' });
}

async function finished(world, ...args) {
  return world.json(['run', ...args]);
}

test.concurrent('--from names the same content on the same root and on another', async ({ world, expect }) => {
  twoRoots(world);
  const write = `mkdir -p out/empty; echo whole >"out/-it's a model"; ln -s ../code.txt out/link`;
  const first = await world.submit(['--outputs', 'none*', ...sh(`${gate(world)}; ${write}`)]);
  const read = sh(`${LIST}; cat out/*model out/link`);
  const near = await world.submit(['--from', first, ...read]);
  const far = await world.json(['run', '-d', '--on', 'b', '--from', first, ...read]);
  expect(far.detail).toContain('must be on to copy the files to b');
  openGate(world);
  for (const id of [near, far.id]) expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded' });
  expect(world.output(near, 'sortie.log')).toBe(
    "./code.txt\n./out\n./out/-it's a model\n./out/empty\n./out/link\nwhole\ncode\n",
  );
  expect(world.output(far.id, 'sortie.log')).toBe(world.output(near, 'sortie.log'));
  expect(world.outputs(far.id)).toEqual([]);
  expect((await world.json(['gc', far.id])).removed).toHaveLength(1);
  expect(staged(world)).toEqual([]);
});

test.concurrent('a sweep gives a subfolder for each task, and is staged once for a later sweep', async ({
  world,
  expect,
}) => {
  twoRoots(world);
  const sweep = await finished(world, '--sweep', 'n=5,6', ...sh('echo {{n}} >n'));
  for (const on of ['a', 'b']) {
    const heir = await finished(
      world,
      '--on',
      on,
      '--from',
      sweep.id,
      '--sweep',
      'm=1,2',
      ...sh(`${LIST}; cat */n # {{m}}`),
    );
    expect(world.output(heir.id, '1/sortie.log')).toBe('./0\n./0/code.txt\n./0/n\n./1\n./1/code.txt\n./1/n\n5\n6\n');
  }
  expect(staged(world)).toHaveLength(1);
});

test.concurrent('gc keeps the source only until its files are staged, and keeps what a job wrote in its copy', async ({
  world,
  expect,
}) => {
  twoRoots(world);
  const first = await finished(world, ...sh('echo whole >model'));
  const blocker = await world.submit(['--', 'sleep', '300']);
  const line = `echo up; ${gate(world)}; echo mine >"$SORTIE_FROM/note"`;
  const heir = await world.submit(['--on', 'b', '--from', first.id, '--after-any', blocker, ...sh(line)]);
  expect((await world.json(['gc', '--force', first.id])).kept).toMatchObject([{ why: expect.stringContaining(heir) }]);
  await world.json(['cancel', blocker]);
  await world.prints(heir, 'up');
  expect((await world.json(['gc', first.id])).removed).toHaveLength(1);
  openGate(world);
  await world.json(['wait', heir]);
  expect((await world.json(['gc', heir])).kept).toMatchObject([{ why: expect.stringContaining('note') }]);
  await world.json(['pull', heir, '--all']);
  expect(world.output(heir, 'sortie-outside/from-SORTIE_FROM/note')).toBe('mine\n');
  expect((await world.json(['gc', heir])).removed).toHaveLength(1);
});

test.concurrent("after gc, this machine's copy serves while it is unchanged", async ({ world, expect }) => {
  twoRoots(world);
  const first = await finished(world, ...sh('echo whole >model; ln -s /etc/hostname outward'));
  // It keeps the snapshot on this machine.
  await finished(world, '--', 'true');
  await world.json(['gc', first.id]);
  const args = [
    'run',
    '--on',
    'b',
    '--from',
    first.id,
    ...sh('cd "$SORTIE_FROM"; cat model code.txt; readlink outward'),
  ];
  expect(await world.sortie(args)).toMatchObject({ code: 0, stdout: 'whole\ncode\n/etc/hostname\n' });
  expect(readdirSync(join(world.project, 'sortie-runs')).filter((name) => name.includes('partial-'))).toEqual([]);
  world.write({ [`sortie-runs/${first.id}/model`]: 'WHOLE\n' });
  expect(await world.sortie(args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('copy of model (6 B) has been changed'),
  });
});

test.concurrent('files that are gone by its turn fail the job, and nothing stays staged', async ({ world, expect }) => {
  twoRoots(world);
  const first = await finished(world, ...sh('echo whole >model'));
  const blocker = await world.submit(['--', 'sleep', '300']);
  const heir = await world.submit(['--on', 'b', '--from', first.id, '--after-any', blocker, '--', 'true']);
  rmSync(join(first.remoteDir, 'work', 'model'));
  await world.json(['cancel', blocker]);
  expect(await world.json(['wait', heir])).toMatchObject({
    state: 'failed',
    reason: 'setup',
    detail: expect.stringContaining('a no longer has model'),
  });
  await until('its staging folder to go', () => !existsSync(join(world.root, 'b', 'staged', heir)));
});

test.concurrent('a purged folder, and a workdir, are refused at submission', async ({ world, expect }) => {
  twoRoots(world);
  const purged = await finished(world, '--', 'true');
  for (const path of ['canary', 'work/code.txt']) rmSync(join(purged.remoteDir, path));
  const inWorkdir = await finished(world, '--sync', 'none', '--workdir', world.project, '--', 'true');
  const refusal = (id) => world.sortie(['run', '--on', 'b', '--from', id, '--', 'true']);
  expect(await refusal(purged.id)).toMatchObject({ code: 2, stderr: expect.stringContaining('A purge on a') });
  expect(await world.sortie(['resume', purged.id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('A purge on a'),
  });
  expect(await refusal(inWorkdir.id)).toMatchObject({ code: 2, stderr: expect.stringContaining('does not travel') });
  expect(await world.json(['ls'])).toHaveLength(2);
});

test.concurrent('each task gets the folder of its own earlier task, on either root', async ({ world, expect }) => {
  twoRoots(world);
  const sweep = await world.submit(['--sweep', 'n=5,6', ...sh(`${gate(world)}; echo {{n}} >n`)]);
  const heirs = [];
  for (const on of ['a', 'b'])
    heirs.push(await world.submit(['--on', on, '--for-each', sweep, ...sh('cat "$SORTIE_FROM/n"')]));
  openGate(world);
  for (const id of heirs) {
    await world.json(['wait', id]);
    expect([0, 1].map((task) => world.output(id, `${task}/sortie.log`))).toEqual(['5\n', '6\n']);
  }
});

test.concurrent.for([
  ['a', 'shared'],
  ['b', 'node'],
])('a sweep is resumed task by task on %s, in %s folders', async ([on, folder], { world, expect }) => {
  twoRoots(world);
  const line = 'echo {{n}} >>steps; cat steps; exit 1';
  const first = await finished(world, '--sweep', 'n=5,6', '--task-folder', folder, ...sh(line));
  const second = await world.json(['resume', first.id, '--on', on]);
  const third = await world.json(['resume', second.id, '--on', on]);
  expect([0, 1].map((task) => world.output(third.id, `${task}/sortie.log`))).toEqual(['5\n5\n5\n', '6\n6\n6\n']);
  expect(world.output(third.id, '1/steps')).toBe('6\n6\n6\n');
});

test.concurrent('a resume that never started passes on what it was to get', async ({ world, expect }) => {
  twoRoots(world);
  const first = await finished(world, '--sweep', 'n=5,6', ...sh('echo {{n}} >>steps; cat steps; exit 1'));
  const waiting = `${gate(world)} # {{n}}`;
  const second = await world.json(['resume', first.id, '-d', '--max-parallel', '1', ...sh(`echo up; ${waiting}`)]);
  await world.prints(`${second.id}.0`, 'up');
  await world.json(['cancel', second.id]);
  const third = await world.json(['resume', second.id, ...sh('cat steps # {{n}}')]);
  expect([0, 1].map((task) => world.output(third.id, `${task}/sortie.log`))).toEqual(['5\n', '6\n']);
});

test.concurrent('a second resume takes a large file from the first, on the cluster', async ({ world, expect }) => {
  twoRoots(world);
  const first = await finished(world, ...sh('head -c 2000000 /dev/urandom >last.pt; cksum last.pt'));
  const copies = join(world.root, 'copies');
  mkdirSync(join(world.root, 'bin'));
  writeFileSync(join(world.root, 'bin/cp'), `#!/bin/sh\necho "$@" >>${copies}\nexec /bin/cp "$@"\n`, { mode: 0o755 });
  world.env.PATH = `${world.root}/bin:${world.env.PATH}`;
  const resume = () => world.json(['resume', first.id, '--on', 'b', ...sh('cksum last.pt')]);
  const [second, third] = [await resume(), await resume()];
  expect(readFileSync(copies, 'utf8')).toContain(`b/jobs/${second.id}/work`);
  expect(world.output(third.id, 'sortie.log')).toBe(world.output(first.id, 'sortie.log'));
});

test.concurrent('under --sync git, a project in a subfolder is resumed and read on either root', async ({
  world,
  expect,
}) => {
  twoRoots(world);
  world.write({ 'sub/sortie.toml': '', 'sub/steps': '0\n' });
  world.commit();
  const options = { cwd: join(world.project, 'sub') };
  const first = await world.json(['run', '--sync', 'git', ...sh('echo 1 >>steps')], options);
  for (const on of ['a', 'b']) {
    const resumed = await world.sortie(
      ['resume', first.id, '--on', on, ...sh('[ steps -nt sortie.toml ] && cat steps')],
      options,
    );
    const reader = await world.sortie(
      ['run', '--on', on, '--from', first.id, ...sh('cat "$SORTIE_FROM/steps"')],
      options,
    );
    expect([resumed.stdout, reader.stdout]).toEqual(['0\n1\n', '0\n1\n']);
  }
});

test.concurrent("an array is resumed in one folder, which has all its tasks' files", async ({ world, expect }) => {
  twoRoots(world);
  const first = await finished(world, '--sbatch=--array=3,7', ...sh('echo . >>$SLURM_ARRAY_TASK_ID.txt; exit 1'));
  for (const on of ['a', 'b']) {
    const { id } = await world.json(['resume', first.id, '--on', on]);
    expect(['3.txt', '7.txt'].map((path) => world.output(id, path))).toEqual(['.\n.\n', '.\n.\n']);
  }
});
