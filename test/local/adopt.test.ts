import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { adopted, otherLaptop } from '../support/other-laptop.ts';
import { ends, sh } from '../support/site.ts';
import { test as base, until, type World } from '../support/world.ts';

/** Two state folders with one root, which lies outside both. */
const test = base.extend<{ root: string; other: World }>({
  root: async ({ world }, use) => {
    const root = join(world.root, 'root');
    world.use('local', { root, poll: '200ms' });
    await use(root);
  },
  other: ({ world, root: _, onTestFinished }, use) => use(otherLaptop(world, onTestFinished)),
});

const gate = (world) => `until [ -e ${world.root}/go ] || [ ! -d ${world.root} ]; do sleep 0.1; done`;
const recordPath = (root, id) => join(root, 'jobs', id, 'job-record.json');

function rewrite(root, id, change) {
  const record = JSON.parse(readFileSync(recordPath(root, id), 'utf8'));
  writeFileSync(recordPath(root, id), JSON.stringify(change(record) ?? record));
}

test.concurrent('another machine lists, follows, pulls and cancels, and adopting again changes nothing', async ({
  world,
  other,
  expect,
}) => {
  const id = await world.submit(sh(`echo one; ${gate(world)}; echo two; echo 7 >result; exit 3`));
  const sweep = await world.submit(['--sweep', 'x=1,2', ...sh('echo {{x}} >point')]);
  const endless = await world.submit(['--', 'sleep', '600']);
  await world.prints(id, 'one');

  expect((await other.json(['adopt', '--dry-run'])).jobs).toHaveLength(3);
  expect(await other.json(['ls'])).toEqual([]);
  const first = await other.sortie(['adopt']);
  expect(first).toMatchObject({ code: 0, stdout: expect.stringMatching(new RegExp(`${id} +local +running`)) });
  expect(first.stderr).toContain(`lacks the project of 3 jobs. Results go to ${other.project}/sortie-runs.`);
  for (const machine of [other, world]) expect(await machine.json(['adopt'])).toMatchObject({ jobs: [], known: 3 });

  writeFileSync(join(world.root, 'go'), '');
  expect(await other.sortie(['wait', id])).toMatchObject({ code: 3 });
  expect(other.output(id, 'sortie.log') + other.output(id, 'result')).toBe('one\ntwo\n7\n');
  expect(await other.sortie(['wait', sweep])).toMatchObject({ code: 0 });
  expect(other.output(sweep, '1/point')).toBe('2\n');
  await other.sortie(['cancel', endless]);
  expect(await ends(world, endless)).toMatchObject({ state: 'cancelled' });
});

test.concurrent('a machine that lost its state finds its project and its output_dir again', async ({
  world,
  root: _,
  expect,
}) => {
  world.write({ 'sortie.toml': '' });
  const { id, outputDir } = await world.json(['run', '--output-dir', 'kept', ...sh('echo 7 >result')]);
  rmSync(world.home, { recursive: true });
  const { jobs } = await world.json(['adopt'], { cwd: world.root });
  expect(jobs).toMatchObject([{ id, state: 'succeeded', project: world.project, outputDir }]);
  const rerun = await world.sortie(['rerun', id]);
  expect(rerun).toMatchObject({ code: 2, stderr: expect.stringContaining('this machine does not have its snapshot') });
  expect(await world.sortie(['wait', id])).toMatchObject({ code: 0 });
  expect((await world.json(['gc'])).removed).toEqual([{ id, cluster: 'local' }]);
});

test.concurrent('the record is private, names no secret but by its variable, and is small for a large sweep', async ({
  world,
  root,
  expect,
}) => {
  world.write({ 'keys.env': 'FROM_FILE=value-of-the-file\n' });
  const env = { TOKEN: 'value-of-the-token', SEED: 'value-passed-on' };
  const flags = ['--secret', 'TOKEN', '-e', 'SEED', '--env-file', 'keys.env', '--max-parallel', '1'];
  const axes = ['--sweep', 'a=range(0,100)', '--sweep', 'b=range(0,100)'];
  const id = await world.submit([...flags, ...axes, ...sh(`: {{a}} {{b}}; ${gate(world)}`)], { env });
  const text = readFileSync(recordPath(root, id), 'utf8');
  expect(JSON.parse(text)).toMatchObject({ format: 1, spec: { secretNames: ['FROM_FILE', 'TOKEN', 'SEED'] } });
  expect(text).not.toMatch(/value-|keys\.env|passedVariables|fingerprint|salt/);
  expect(text.length).toBeLessThan(4000);
  expect(statSync(recordPath(root, id)).mode & 0o077).toBe(0);
  await until('the first task', () => existsSync(join(root, 'jobs', `${id}.0`, 'point.sh')));
  expect(existsSync(recordPath(root, `${id}.0`))).toBe(false);
});

test.concurrent('a record runs no command here, chooses no folder, and asks for no secret', async ({
  world,
  other,
  root,
  expect,
}) => {
  const { id } = await world.json(['run', '--sync', 'none', '--workdir', world.project, '--', 'true']);
  const trap = join(other.root, 'trap');
  mkdirSync(trap);
  rewrite(root, id, (record) => {
    Object.assign(record, { project: trap, isHeld: true, submittedAt: '2999-01-01T00:00:00.000Z' });
    Object.assign(record.cluster, { root: trap, loginSetup: `touch ${trap}/setup` });
    Object.assign(record.spec, {
      onPull: { kind: 'shell', line: `touch ${trap}/pulled` },
      autoPull: { logName: '../../../trap/log' },
      outputDir: join(trap, 'out'),
      secretNames: ['TOKEN'],
      secretSources: { TOKEN: { file: { path: other.configFile, base64: false } } },
    });
  });
  const [job] = (await other.json(['adopt'])).jobs;
  expect(job).toMatchObject({ id, project: other.project, outputDir: join(other.project, 'sortie-runs', id) });
  expect(Date.parse(job.submittedAt)).toBeLessThanOrEqual(Date.now());
  expect(await other.sortie(['wait', id])).toMatchObject({ code: 0 });
  const rerun = await other.sortie(['rerun', id], { env: { TOKEN: 'mine' } });
  expect(rerun).toMatchObject({ code: 2, stderr: expect.stringContaining("would send this machine's TOKEN") });
  expect(readdirSync(trap)).toEqual([]);
});

test.concurrent('a damaged, newer or missing record gets a note, and hides no other', async ({
  world,
  other,
  root,
  expect,
}) => {
  const { id } = await world.json(['run', '--', 'true']);
  const good = readFileSync(recordPath(root, id), 'utf8');
  const rows = Array(400).fill(['1']);
  const cases = {
    cut: [() => good.slice(0, 50), 'it is not JSON'],
    empty: [() => '', 'it is empty'],
    deep: [
      (record) =>
        JSON.stringify(record).replace('"spec":{', `$&"pod":{"a":${'['.repeat(20_000)}${']'.repeat(20_000)}},`),
      'nested too deeply',
    ],
    newer: [(record) => ({ ...record, format: 2 }), 'format 2, .* Upgrade sortie'],
    copied: [(record) => ({ ...record, id }), `it is that of ${id}`],
    escaping: [(record) => ({ ...record, id: '../../x' }), 'id must match'],
    chained: [(record) => ({ ...record, from: { id: 'x; true' } }), 'from/id must match'],
    foreign: [(record) => ({ ...record, cluster: { type: 'slurm', name: 'x' } }), 'cluster of type slurm'],
    garbled: [(record) => ({ ...record, spec: { ...record.spec, params: { json: '{' } } }), 'cannot be read'],
    huge: [
      (record) => ({
        ...record,
        spec: { ...record.spec, sweep: { axes: [...'ab'].map((key) => ({ keys: [key], rows })) } },
      }),
      'too many tasks',
    ],
    unsent: [(record) => record, 'not in the queue, and has not started'],
  } as const;
  for (const [name, [change]] of Object.entries(cases)) {
    mkdirSync(join(root, 'jobs', name));
    const changed = change({ ...JSON.parse(good), id: name });
    writeFileSync(recordPath(root, name), typeof changed === 'string' ? changed : JSON.stringify(changed));
  }
  for (const name of ['older', 'linked']) mkdirSync(join(root, 'jobs', name));
  symlinkSync(recordPath(root, id), recordPath(root, 'linked'));
  mkdirSync(recordPath(root, 'folder'), { recursive: true });

  const { code, stdout, stderr } = await other.sortie(['adopt', 'local']);
  expect({ code, ids: stdout.match(/^[a-z]\S*/gm) }).toEqual({ code: 0, ids: [id] });
  for (const [name, [, why]] of Object.entries(cases))
    expect(stderr).toMatch(new RegExp(`Skipped ${name} on local: .*${why}`));
  expect(stderr).toMatch(/Skipped folder on local: .*cannot be read/);
  expect(stderr).toContain('Skipped 1 job with no record');
  expect(stderr).not.toContain('linked');
  expect(readdirSync(join(root, 'claims'))).toEqual([id]);
});

test.concurrent('gc keeps what only the other machine has, and tells that one what it removed', async ({
  world,
  other,
  root,
  expect,
}) => {
  const { id: pulled } = await world.json(['run', ...sh('echo 7 >result')]);
  const late = await world.submit(sh(`${gate(world)}; echo 8 >result; exit 3`));
  const sweep = await world.submit(['--sweep', 'x=0,4', ...sh(`${gate(world)}; exit {{x}}`)]);
  expect(await adopted(other)).toEqual([pulled, late, sweep]);
  const { removed, kept } = await other.json(['gc', pulled]);
  expect({ removed, kept }).toMatchObject({
    removed: [],
    kept: [{ id: pulled, fetch: `sortie pull ${pulled} --all` }],
  });

  writeFileSync(join(world.root, 'go'), '');
  for (const id of [late, sweep]) await world.sortie(['wait', id]);
  expect((await world.json(['gc'])).removed).toHaveLength(3);
  expect(await other.json(['status', late])).toMatchObject({ state: 'failed', reason: 'exit', exitCode: 3 });
  expect((await other.json(['status', sweep])).tasks).toMatchObject([{ state: 'succeeded' }, { exitCode: 4 }]);
  for (const id of [pulled, sweep])
    expect(await other.sortie(['wait', id])).toMatchObject({
      code: 125,
      stderr: expect.stringMatching(/sortie on \S+ has removed it from local/),
    });
  expect(readdirSync(join(root, 'jobs'))).toEqual([]);
});

test.concurrent('gc keeps a folder, and the packs, that a job unknown to it uses', async ({
  world,
  other,
  root,
  expect,
}) => {
  world.write({ 'code.txt': 'code\n' });
  const { id } = await world.json(['run', ...sh('echo 7 >result')]);
  await adopted(other);
  await other.sortie(['wait', id]);
  const user = await world.submit(['--from', id, ...sh(`${gate(world)}; cat "$SORTIE_FROM/result"`)]);
  const { kept } = await other.json(['gc']);
  expect(kept).toMatchObject([{ id, why: `${user} needs its folder, by --from` }]);

  writeFileSync(join(world.root, 'go'), '');
  await ends(world, user);
  expect((await other.json(['gc'])).removed).toEqual([{ id, cluster: 'local' }]);
  expect(readdirSync(join(root, 'jobs'))).toEqual([user]);
  expect(readdirSync(join(root, 'packs'))).not.toEqual([]);
  expect(await world.sortie(['wait', user])).toMatchObject({ code: 0 });
  expect(world.output(user, 'sortie.log')).toBe('7\n');
});
