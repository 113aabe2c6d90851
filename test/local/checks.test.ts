import { sh } from '../contract/jobs.ts';
import { onTerminal } from '../support/pseudo-terminal.ts';
import { test, until } from '../support/world.ts';

const job = (keys) => ({
  'sortie.toml': `[jobs.t]\nrun = "true"\nparams = { lr = 1.0, seed = 18446744073709551615 }\n${keys}`,
});

test.concurrent('lists every problem of every point at once', async ({ world, expect }) => {
  world.write({
    ...job('params_schema = "s.json"\nmust_exist = ["/no/such"]'),
    's.json': '\ufeff{"required": ["batch"],\r\n"properties": {"lr": {"$ref": "lr.json"}}}',
    'lr.json': '{"maximum": 1}',
  });
  const run = await world.sortie(['run', 't', '--sweep', 'lr=1,2.0,3', '--validate-only']);
  expect(run.code).toBe(2);
  for (const text of ['lr is 2.0 or 3, but must be <= 1 (maximum), in tasks 1-2', 'batch is missing', '/no/such'])
    expect(run.stdout).toContain(text);
  expect((await world.sortie(['run', 't'])).code).toBe(2);
  world.write({ 's.json': '{"$ref": "https://schemas.invalid/s.json"}' });
  expect((await world.sortie(['run', 't'])).stderr).toContain('fetches nothing');
  expect(await world.json(['ls'])).toEqual([]);
});

test.concurrent('submits a job that needs confirming only after a yes', async ({ world, expect }) => {
  world.write(job('confirm = true'));
  const refused = await world.sortie(['run', 't', '--set', 'lr=2']);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('lr = 2 (was 1.0)') });
  for (const [keys, code] of [
    ['n\n', 2],
    ['y\n', 0],
  ]) {
    const terminal = onTerminal(world, 'sortie run t');
    await until('the question', () => terminal.stdout.includes('[y/N]'));
    terminal.type(keys);
    expect(await terminal.done).toMatchObject({ code });
  }
  expect((await world.sortie(['run', 't', '-y'])).code).toBe(0);
  expect(await world.json(['ls'])).toHaveLength(2);
});

test.concurrent('counts GPU-hours over tasks and attempts', async ({ world, expect }) => {
  world.write(job('confirm_above = 23'));
  const needs = async (...args) => (await world.json(['run', 't', '--validate-only', ...args])).needsConfirming;
  const large = ['-g', '2', '--sweep', 'lr=1,2', '--retries', '1', '-t'];
  expect(await Promise.all([needs(...large, '3h'), needs(...large, '2h'), needs('-g', '1'), needs()])).toEqual([
    true,
    false,
    true,
    false,
  ]);
});

test.concurrent('keeps the request and the parameters past gc', async ({ world, expect }) => {
  world.write(job(''));
  await world.json(['run', 't', '--secret', 'TOKEN'], { env: { TOKEN: 'hunter2' } });
  await world.json(['gc']);
  expect((await world.sortie(['status'])).stdout).toMatch(/lr = 1\.0\n +seed = 18446744073709551615/);
  const { stdout } = await world.sortie(['status', '--json', '--request']);
  expect(stdout).toContain('{"lr":1.0,"seed":18446744073709551615}');
  expect(JSON.parse(stdout).request).toContain('true');
  expect(stdout).not.toContain('hunter2');
});

test.concurrent('sorts and exports whatever metrics the tasks wrote', async ({ world, expect }) => {
  const texts = ['{"loss": 10, "lr": "=1+1"}', '{"loss": NaN}', '{"loss": -9.0, "val": {"acc": [1]}}', '{"loss":'];
  world.write({ ...job(''), ...Object.fromEntries(texts.map((text, index) => [`m${index}`, text])) });
  const { id } = await world.json(['run', 't', '--sweep', 'lr=0,1,2,3', '--', 'cp', 'm{{lr}}', 'metrics.json']);
  const csv = await world.sortie(['status', '--csv', '--sort', 'loss']);
  expect(csv.stdout.split('\n')).toEqual([
    'index,state,reason,exitCode,attempt,lr,loss,metrics.lr,val.acc',
    '2,succeeded,,0,1,2,-9.0,,[1]',
    "0,succeeded,,0,1,0,10,'=1+1,",
    '1,succeeded,,0,1,1,NaN,,',
    '3,succeeded,,0,1,3,,,',
    '',
  ]);
  expect(csv.stderr).toContain('task 3 is left out');
  expect((await world.json(['status', '--sort', 'loss', '--desc'])).tasks.map(({ index }) => index)).toEqual([
    0, 2, 1, 3,
  ]);
  expect(await world.json(['status', `${id}.2`])).toMatchObject({ id: `${id}.2`, params: { lr: 2 }, tasks: [] });
});

test.concurrent('runs on_pull once, and its failure leaves the exit code alone', async ({ world, expect }) => {
  const hook = 'echo "$SORTIE_JOB_ID $SORTIE_JOB_STATE $SORTIE_EXIT_CODE $(cat made)" | tee -a seen; exit 7';
  const run = await world.sortie(['run', '--on-pull', hook, ...sh('echo it >made; exit 3')]);
  expect(run).toMatchObject({ code: 3, stdout: '', stderr: expect.stringContaining('on_pull exited with 7') });
  const { id } = await world.json(['wait']);
  expect(world.output(id, 'seen')).toBe(`${id} failed 3 it\n`);
  expect(await world.sortie(['pull'])).toMatchObject({ code: 0, stderr: expect.stringContaining(`on_pull: ${id}`) });
});
