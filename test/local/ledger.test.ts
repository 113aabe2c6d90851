import { cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { treeOf } from '../support/tree.ts';
import { test } from '../support/world.ts';

async function finishedJob(world, ...flags) {
  const { id } = await world.json(['run', ...flags, '--', 'true']);
  const name = readdirSync(join(world.home, 'jobs')).find((file) => file.includes(id));
  return { id, name, file: join(world.home, 'jobs', name) };
}

const edit = (file, change) => writeFileSync(file, JSON.stringify(change(JSON.parse(readFileSync(file, 'utf8')))));

test.concurrent('sets damaged records aside, and shows the others', async ({ world, expect }) => {
  const [cut, gutted, good] = [await finishedJob(world), await finishedJob(world), await finishedJob(world)];
  writeFileSync(cut.file, '{"format": 1, "id');
  edit(gutted.file, (record) => ({ ...record, spec: { command: { kind: 'argv' } } }));
  const { code, stdout, stderr } = await world.sortie(['ls', '--json']);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject([{ id: good.id }]);
  expect(stderr).toContain(join(world.home, 'damaged', cut.name));
  expect(readdirSync(join(world.home, 'damaged'))).toEqual([cut.name, gutted.name]);
  expect((await world.sortie(['ls'])).stderr).toBe('');
});

test.concurrent('does not run a key again because its record is damaged', async ({ world, expect }) => {
  const { id, file } = await finishedJob(world, '--key', 'k');
  writeFileSync(file, '');
  const again = await world.sortie(['run', '--key', 'k', '--', 'echo', 'twice']);
  expect(again).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining(`was used for ${id}`) });
});

test.concurrent('refuses a newer format, and never rewrites it', async ({ world, expect }) => {
  const newer = await finishedJob(world, '--key', 'k');
  edit(newer.file, (record) => ({ ...record, format: 4 }));
  const before = treeOf(join(world.home, 'jobs'));
  for (const args of [['status'], ['wait', newer.id], ['cancel', newer.id], ['run', '--key', 'k', '--', 'true']]) {
    expect(await world.sortie(args)).toMatchObject({ code: 125, stderr: expect.stringContaining('Upgrade sortie') });
  }
  for (const args of [['ls'], ['gc', '--force']]) {
    expect(await world.sortie(args)).toMatchObject({ code: 0, stderr: expect.stringContaining('Upgrade sortie') });
  }
  expect(treeOf(join(world.home, 'jobs'))).toEqual(before);
});

test.concurrent('opens a record of format 1', async ({ world, expect }) => {
  cpSync(join(import.meta.dirname, '../fixtures/ledger-format-1'), join(world.home, 'jobs'), { recursive: true });
  const before = treeOf(join(world.home, 'jobs'));
  const job = await world.json(['status', 'train-w8nkmm']);
  expect(job).toMatchObject({
    name: 'train',
    cluster: 'local',
    state: 'failed',
    exitCode: 3,
    command: "sh -c 'exit 3'",
  });
  expect(await world.json(['ls'])).toEqual([job]);
  expect(treeOf(join(world.home, 'jobs'))).toEqual(before);
  expect(JSON.parse(readFileSync((await finishedJob(world)).file, 'utf8')).format).toBe(3);
});

test.concurrent('a record of an unknown cluster type breaks no command on other jobs', async ({ world, expect }) => {
  const id = await world.submit(['--name', 'train-big', '--', 'sleep', '300']);
  const file = join(world.home, 'jobs', readdirSync(join(world.home, 'jobs'))[0]);
  const good = await finishedJob(world, '--name', 'train');
  edit(file, (record) => ({ ...record, cluster: { ...record.cluster, type: 'pbs' } }));
  expect(await world.json(['ls'])).toMatchObject([{ id: good.id, stale: false }]);
  expect(await world.json(['status', 'train'])).toMatchObject({ id: good.id });
  expect((await world.json(['gc'])).removed).toMatchObject([{ id: good.id }]);
  expect((await world.sortie(['status', '4242'])).code).toBe(2);
  const { code, stderr } = await world.sortie(['status', id]);
  expect([code, stderr]).toEqual([125, expect.stringMatching(/cluster type "pbs".*\n.*Upgrade sortie.\n$/)]);
});

test.concurrent('the latest job is the last one submitted, though the clock has been set back', async ({
  world,
  expect,
}) => {
  const early = await finishedJob(world, '--name', 'job');
  const submittedAt = new Date(Date.now() + 3_600_000).toISOString();
  edit(early.file, (record) => ({ ...record, submittedAt }));
  renameSync(early.file, join(world.home, 'jobs', early.name.replace(/^\d+/, submittedAt.replace(/\D/g, ''))));
  const later = [await finishedJob(world, '--name', 'job'), await finishedJob(world, '--name', 'job')];
  for (const args of [['wait'], ['status', 'job']]) expect((await world.json(args)).id).toBe(later[1].id);
  expect((await world.json(['ls'])).map(({ id }) => id)).toEqual([early, ...later].map(({ id }) => id));
});
