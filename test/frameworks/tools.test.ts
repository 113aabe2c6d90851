import { execFileSync } from 'node:child_process';
import { test } from '../support/site.ts';
import { PREFIX, SETTINGS, typed, writeRecipe } from './recipes.ts';

test('conda activates an environment of the account', async ({ world, siteOn, spareAccount, expect }) => {
  const account = await spareAccount('alpha', 'bash');
  account.write('.profile', '. ~/.bashrc\n');
  account.write('.bashrc', 'case $- in *i*) ;; *) return ;; esac\n');
  const site = siteOn(account.alias);
  await site.ssh(`${PREFIX}/bin/conda init bash && mkdir -p .conda/envs && ln -s ${PREFIX}/../mpi .conda/envs/train`);
  const line = writeRecipe(world, 'conda', (text) => text.replace('alpha', account.alias));
  const run = await typed(world, line.replace('alpha', account.alias));
  expect(run.stdout, run.stderr).toMatch(/\/(train|mpi)\n$/);
});

test("uv runs the command in the project's environment", async ({ world, siteOn, expect }) => {
  siteOn('alpha');
  world.write({ 'pyproject.toml': '[project]\nname = "toy"\nversion = "1"\nrequires-python = ">=3.9"\n' });
  execFileSync(`${PREFIX}/bin/uv`, ['lock', '--offline', '--quiet'], { cwd: world.project });
  const run = await typed(world, writeRecipe(world, 'uv'));
  expect(run.stdout, run.stderr).toMatch(/\/envs\/.*\/\.venv\n$/);
});

test('TensorBoard reads the events that came home', async ({ world, siteOn, expect }) => {
  siteOn('alpha', SETTINGS);
  const run = await typed(world, writeRecipe(world, 'TensorBoard'));
  expect(run.stdout, run.stderr).toMatch(/scalars\s+first_step\s+0\s+last_step\s+9\s/);
});

test("an offline run of Weights & Biases comes home under the job's id", async ({ world, siteOn, expect }) => {
  siteOn('alpha', { ...SETTINGS, env: { WANDB_ERROR_REPORTING: 'false' } });
  const run = await typed(world, writeRecipe(world, 'Offline Weights & Biases'));
  expect(run.code, run.stdout + run.stderr).toBe(0);
  const { id } = await world.json(['status']);
  const record = world.outputs(id).find((path) => new RegExp(`^wandb/offline-run-.*/run-${id}\\.wandb$`).test(path));
  expect(world.output(id, record)).toContain('loss');
});
