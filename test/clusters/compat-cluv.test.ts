import { readFileSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { stringify } from 'smol-toml';
import { prints, test } from '../support/site.ts';
import { slurmCluster } from '../support/testbed.ts';
import { until } from '../support/world.ts';

const SCRIPT = '#!/bin/bash\n#SBATCH --time=5\n#SBATCH --mem=50M\n"$@"\n';

function cluvIn(world, settings, more = {}) {
  world.write({ 'pyproject.toml': stringify({ ...more, tool: { cluv: settings } }), 'job.sh': SCRIPT });
  world.commit();
  return (...args) => world.sortie(['compat', 'cluv', ...args]);
}

/** Both hosts, with cluv's names for them in the user's own configuration. */
function bothSites(world, siteOn) {
  const [alpha, beta] = [siteOn('alpha'), siteOn('beta')];
  const tableOf = ({ alias, dir }) =>
    slurmCluster(alias, { root: `${dir}/root`, login_setup: `PATH=${dir}/bin:$PATH` });
  return {
    alpha,
    beta,
    configure: () => world.configure({ clusters: { alpha: tableOf(alpha), beta: tableOf(beta) } }),
  };
}

test.concurrent('V4, V6, V8, V9: a job runs the files, image and arguments that it was submitted with', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const scratch = `$SCRATCH/${basename(site.dir)}`;
  site.shim('sbatch', 'echo "Welcome, user 7"; id=$($real "$@") && echo "$id;alpha"');
  site.write('images/one.sif');
  symlinkSync('one.sif', site.path('images/current.sif'));
  world.write({ 'main.py': 'import os, sys; print(sys.argv[1:], os.environ["CACHE"], os.environ["CONTAINER_PATH"])' });
  world.write({ '../data/set': 'numbers' });
  const settings = {
    results_path: `${scratch}/my results; touch ran`,
    data_source: '../data',
    datasets_path: `${scratch}/my data`,
    env: { CACHE: `${scratch}/a b`, UV_OFFLINE: '1', SBATCH_TIMELIMIT: '7' },
    local: { env: { SCRATCH: world.root } },
    clusters: { alpha: { container: { deploy_path: `${site.dir}/images` } } },
  };
  const cluv = cluvIn(world, settings, { project: { name: 'demo', version: '1', 'requires-python': '>=3.8' } });
  world.write({
    'untracked.sh': '#!/bin/bash\n#SBATCH --time=5 --mem=50M --output=logs/%x-%j.out\nsrun uv run "$@"\n',
  });

  const submitted = await cluv(
    'submit',
    'alpha',
    'untracked.sh',
    '--hold',
    '--',
    'main.py',
    'a b',
    "$(touch ran)'",
    '',
  );
  const job = await world.json(['status']);
  expect(submitted).toMatchObject({ code: 0, stdout: expect.stringContaining(`ssh alpha sacct -j ${job.nativeId}`) });
  expect(await site.admin(`squeue -h -j ${job.nativeId} -o '%j %l %m'`)).toBe('cluv-untracked 7:00 50M');

  world.write({ 'main.py': 'print("later")' });
  world.commit();
  site.remove('images/current.sif');
  expect(await cluv('run', 'alpha', 'python', 'main.py')).toMatchObject({ code: 0, stdout: 'later\n' });
  await site.admin(`scontrol release ${job.nativeId}`);
  const log = `['a b', "$(touch ran)'", ''] ${site.dir}/a b ${site.dir}/images/one.sif\n`;
  expect(await world.sortie(['logs', '-f'])).toMatchObject({ stdout: log });

  expect(await cluv('sync')).toMatchObject({ code: 0 });
  expect(readFileSync(join(world.project, `logs/cluv-untracked-${job.nativeId}.out`), 'utf8')).toBe(log);
  expect(readFileSync(site.path('my data/set'), 'utf8')).toBe('numbers');
  // The owned nodes count too while another test has a job on them.
  expect((await cluv('status')).stdout).toMatch(
    new RegExp(`alpha +a100 \\d+/(8|16).*alpha +${job.nativeId} .* succeeded`, 's'),
  );
});

test.concurrent('V1, V2, V7: first keeps the job that starts, however short, through failing queries', async ({
  world,
  siteOn,
  expect,
}) => {
  const { alpha, beta, configure } = bothSites(world, siteOn);
  alpha.shim('sacct', 'exit 1');
  alpha.shim('squeue', `[ -e $here/asked ] && exec $real "$@"; touch $here/asked; exit 1`);
  configure();
  const cluv = cluvIn(world, {
    clusters: {
      alpha: { sbatch_args: { hold: true } },
      beta: { results_path: `${beta.dir}/results`, sbatch_args: { hold: true } },
    },
  });
  expect(await cluv('login')).toMatchObject({ code: 0, stdout: 'alpha: connected.\nbeta: connected.\n' });

  const racing = world.start(['compat', 'cluv', 'submit', 'first', 'job.sh', '--parsable', '--', 'echo', 'done']);
  await alpha.appears('asked');
  const [loser, winner] = await until('both to be queued', async () => {
    const { entrants } = await world.json(['status']);
    return entrants.every(({ nativeId }) => nativeId) && entrants.map(({ nativeId }) => nativeId);
  });
  await beta.admin(`scontrol release ${winner}`);
  expect(await racing.done).toMatchObject({ code: 0, stdout: `beta:${winner}\n` });
  await until('the loser to go', async () => !(await alpha.admin(`squeue -h -j ${loser}`)));
  await until('the log', () => beta.lines(`results/beta_${winner}/slurm-${winner}.out`)[0] === 'done');
});

test.concurrent('V5, V7, V9: connections last, a refusal fails, and so does an interrupted or overdue race, which leaves no job', async ({
  world,
  siteOn,
  expect,
}) => {
  const { alpha, beta, configure } = bothSites(world, siteOn);
  configure();
  const cluv = cluvIn(world, { job_script_path: 'job.sh', clusters: { alpha: {}, beta: {} } });
  const refused = { code: 125, stderr: expect.stringMatching(/invalid partition/i) };
  expect(await cluv('submit', 'alpha', '-p', 'nowhere')).toMatchObject(refused);
  // The connection that this opened is the only one, and it outlasts the command.
  expect((await cluv('submit', 'first', '--dry-run')).stderr).toContain('Not connected, and so left out: beta.');
  await cluv('login', 'beta');
  expect(await cluv('submit', 'first', '-p', 'nowhere')).toMatchObject(refused);

  const name = basename(alpha.dir);
  const racing = world.start(['compat', 'cluv', 'submit', 'first', '--hold', '-J', name]);
  await prints(racing, 'queued', 'stderr');
  racing.child.kill('SIGINT');
  expect(await racing.done).toMatchObject({ code: 130 });
  const overdue = ['first', 'alpha'].map((target) => cluv('submit', target, '--max-wait', '1s', '--hold', '-J', name));
  for (const outcome of await Promise.all(overdue))
    expect(outcome).toMatchObject({ code: 124, stdout: '', stderr: expect.stringContaining('--max-wait of 1s') });
  await Promise.all([alpha.drained(name), beta.drained(name)]);
});

test.concurrent('submits an array by a flag, and brings home the output of each task', async ({
  world,
  siteOn,
  expect,
}) => {
  siteOn('alpha');
  const cluv = cluvIn(world, { clusters: { alpha: {} } });
  const submitted = await cluv('submit', 'alpha', 'job.sh', '--array=1-2', '--', 'printenv', 'SLURM_ARRAY_TASK_ID');
  expect(submitted.code, submitted.stderr).toBe(0);
  const job = await world.json(['wait']);
  expect([job.state, ...[1, 2].map((task) => world.output(job.id, `${task}/sortie.log`))]).toEqual([
    'succeeded',
    '1\n',
    '2\n',
  ]);
});
