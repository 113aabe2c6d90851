import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { bothSites, cluvIn, HEADER, resultOf, submitted } from '../support/cluv.ts';
import { prints, test } from '../support/site.ts';
import { until } from '../support/world.ts';

/** The results folder of a site, as cluv's settings name it. This machine has no such variable. */
function resultsIn(world, site) {
  world.env.SCRATCH = undefined;
  return `$SCRATCH/${basename(site.dir)}/results`;
}

test.concurrent('a job runs the files, image and arguments that it was submitted with', async ({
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
  world.write({ '../data/set': 'numbers', '.gitignore': 'logs\n' });
  const settings = {
    results_path: `${scratch}/my results; touch ran`,
    data_source: '../data',
    datasets_path: `${scratch}/my data`,
    env: { CACHE: `${scratch}/a b`, UV_OFFLINE: '1', SBATCH_TIMELIMIT: '7' },
    local: { env: { SCRATCH: world.root } },
    clusters: { alpha: { container: { deploy_path: `${site.dir}/images` } } },
  };
  const cluv = cluvIn(world, [site], settings, { project: { name: 'demo', version: '1', 'requires-python': '>=3.8' } });
  world.write({
    'untracked.sh': '#!/bin/bash\n#SBATCH --time=5 --mem=50M --output=logs/%x-%j.out\nsrun uv run "$@"\n',
  });

  const accepted = await cluv('submit', 'alpha', 'untracked.sh', '--hold', '--', 'main.py', 'a b', "$(touch ran)'", '');
  const job = await world.json(['status']);
  expect(accepted).toMatchObject({ code: 0, stdout: expect.stringContaining(`ssh alpha sacct -j ${job.nativeId}`) });
  expect(await site.admin(`squeue -h -j ${job.nativeId} -o '%j %l %m'`)).toBe('cluv-untracked 7:00 50M');

  world.write({ 'main.py': 'print("later")' });
  world.commit();
  site.remove('images/current.sif');
  expect(await cluv('run', 'alpha', 'python', 'main.py')).toMatchObject({ code: 0, stdout: 'later\n' });
  await site.admin(`scontrol release ${job.nativeId}`);
  const log = `['a b', "$(touch ran)'", ''] ${site.dir}/a b ${site.dir}/images/one.sif\n`;
  expect((await world.sortie(['logs', '-f'])).stdout).toMatch(
    /^sortie: .* is at another commit than this job.*\n.*\n$/,
  );

  expect(await cluv('sync')).toMatchObject({ code: 0 });
  expect(readFileSync(join(world.project, `logs/cluv-untracked-${job.nativeId}.out`), 'utf8')).toContain(log);
  expect(readFileSync(site.path('my data/set'), 'utf8')).toBe('numbers');
  // The owned nodes count too while another test has a job on them.
  expect((await cluv('status')).stdout).toMatch(
    new RegExp(`alpha +a100 \\d+/(8|16).*alpha +${job.nativeId} .* succeeded`, 's'),
  );
});

test.concurrent('first keeps the job that starts, however short, through failing queries', async ({
  world,
  siteOn,
  expect,
}) => {
  const { alpha, beta, configure } = bothSites(world, siteOn);
  alpha.shim('sacct', 'exit 1');
  alpha.shim('squeue', `[ -e $here/sent ] && mkdir $here/asked 2>/dev/null && exit 1; exec $real "$@"`);
  alpha.shim('sbatch', 'touch $here/sent; exec $real "$@"');
  configure();
  const cluv = cluvIn(world, [alpha, beta], {
    clusters: {
      alpha: { sbatch_args: { hold: true } },
      beta: { results_path: resultsIn(world, beta), sbatch_args: { hold: true } },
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

test.concurrent('connections last, a refusal fails, and so does an interrupted or overdue race, which leaves no job', async ({
  world,
  siteOn,
  expect,
}) => {
  const { alpha, beta, configure } = bothSites(world, siteOn);
  configure();
  const cluv = cluvIn(world, [alpha, beta], { job_script_path: 'job.sh' });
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

test.concurrent("an array's logs go to one folder of the results, and --wait gives its outcome", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const cluv = cluvIn(world, [site], { results_path: resultsIn(world, site) });
  world.write({
    'own.sh': `${HEADER}#SBATCH -o elsewhere.out\necho $CLUV_CLUSTER $SLURM_JOB_NAME $SLURM_ARRAY_TASK_ID\n`,
  });
  const ran = await cluv('submit', 'alpha', 'own.sh', '--array=0-3', '-J', 'x', '-t=5', '-Q', '--wait', '--parsable');
  expect(ran).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\d+\n$/) });
  await cluv('sync');
  const id = ran.stdout.trim();
  const logs = [0, 1, 2, 3].map((task) => join(world.project, `logs/alpha_${id}/slurm-${id}_${task}.out`));
  expect(logs.map((log) => readFileSync(log, 'utf8'))).toEqual([0, 1, 2, 3].map((task) => `alpha cluv-x ${task}\n`));
  expect(await cluv('submit', 'alpha', 'job.sh', '-W', '--', 'sh', '-c', 'exit 3')).toMatchObject({ code: 3 });
});

test.concurrent('first runs an array on one cluster alone, though both start it', async ({ world, siteOn, expect }) => {
  const { alpha, beta, configure } = bothSites(world, siteOn);
  configure();
  const tableOf = (site) => ({ results_path: resultsIn(world, site), env: { HF_TOKEN: `for-${site.alias}` } });
  const cluv = cluvIn(world, [alpha, beta], { clusters: { alpha: tableOf(alpha), beta: tableOf(beta) } });
  const name = basename(alpha.dir);
  const submit = ['submit', 'first', 'job.sh', '--array=1-2', '-J', name, '--parsable'];
  const racing = world.start(['compat', 'cluv', ...submit, '--hold', '--wait', '--', 'printenv', 'HF_TOKEN']);
  const onBoth = (line) => Promise.all([alpha, beta].map((site) => site.admin(line)));
  await until('both to be queued', async () => (await world.json(['ls'])).filter((job) => job.nativeId).length === 2);
  // Neither can be chosen until both have started.
  racing.child.kill('SIGSTOP');
  await onBoth(`scontrol release $(squeue -h -n cluv-${name} -o %F)`);
  await until('both to start', async () => (await onBoth(`squeue -h -n cluv-${name} -t R`)).every(Boolean));
  racing.child.kill('SIGCONT');
  const raced = await racing.done;
  expect(raced.code, raced.stderr).toBe(0);
  const [cluster, id] = raced.stdout.trim().split(':');
  const [winner, loser] = cluster === 'alpha' ? [alpha, beta] : [beta, alpha];
  await loser.drained(`cluv-${name}`);
  for (const task of [1, 2])
    expect(winner.lines(`results/${cluster}_${id}/slurm-${id}_${task}.out`)).toEqual([`for-${cluster}`]);
  expect(await loser.ssh(`cat ${loser.dir}/results/*/* 2>&1; true`)).not.toContain('for-');

  expect(await cluv(...submit, '--hold', '--max-wait=1s')).toMatchObject({ code: 124 });
  await Promise.all([alpha.drained(`cluv-${name}`), beta.drained(`cluv-${name}`)]);
});

test.concurrent('no entrant of an array race runs the script once submit is killed', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  // The jobs' ten minutes pass at once.
  site.write('quick/sleep', '#!/bin/sh\n[ "$1" = 1 ] || exec /bin/sleep "$@"\n');
  site.configure({ setup: `PATH=${site.dir}/quick:$PATH` });
  cluvIn(world, [site], { clusters: { alpha: { sbatch_args: [{ c: 1 }, { c: 2 }] } } });
  const submit = ['submit', 'alpha', 'job.sh', '--array=1-2', '--hold', '--', 'touch', `${site.dir}/ran`];
  const racing = world.start(['compat', 'cluv', ...submit]);
  await until('both to be queued', async () => (await world.json(['ls'])).filter((job) => job.nativeId).length === 2);
  racing.child.kill('SIGKILL');
  await racing.done;
  const jobs = await world.json(['ls']);
  await site.admin(`scontrol release ${jobs.map(({ nativeId }) => nativeId).join(',')}`);
  for (const { id } of jobs) {
    expect(await world.json(['wait', id])).toMatchObject({ state: 'failed' });
    expect(world.output(id, '1/sortie.log')).toContain('cluv submit never chose this job');
  }
  expect(existsSync(site.path('ran'))).toBe(false);
});

test.concurrent('races tables that differ in neither partition nor account, and the GPUs that --vram allows', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const clusters = { alpha: { sbatch_args: [{ hold: true }, { c: 2 }] } };
  const cluv = cluvIn(world, [site], { clusters });
  const line = 'echo = $SLURM_CPUS_PER_TASK $SLURM_GPUS';
  const job = await submitted(world, cluv('submit', 'alpha', 'job.sh', '--vram', '30GB', '--', 'sh', '-c', line));
  expect(await resultOf(world, job)).toEqual(['2 a100:1']);
  expect((await world.json(['ls'])).map(({ state }) => state).sort()).toEqual(['cancelled', 'succeeded']);

  site.shim(
    'sinfo',
    'case "$*" in *@node*) echo "@node gpu:h100:4,gpu:h100_1g.10gb:8,gpu:h100_3g.40gb:2(S:0) x";; *) exec $real "$@";; esac',
  );
  const planned = await cluv('submit', 'alpha', 'job.sh', '--vram=20', '--gres=gpu:1', '--dry-run');
  expect(new Set(planned.stdout.match(/--gres=\S+/g))).toEqual(
    new Set(['--gres=gpu:h100:1', '--gres=gpu:h100_3g.40gb:1']),
  );
});

test.concurrent('--chunking covers the whole time with tasks that follow one another in one folder', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta');
  const cluv = cluvIn(world, [site], { results_path: resultsIn(world, site) });
  const step = ['sh', '-c', 'echo $SLURM_ARRAY_TASK_ID >>steps; cat steps'];
  const job = await submitted(
    world,
    cluv('submit', 'beta', 'job.sh', '--chunking', '-t', '3:30:00', '-H', '--', ...step),
  );
  const fields = ['TimeLimit', 'ArrayTaskId'].map((name) => site.field(job, name));
  expect(await Promise.all(fields)).toEqual(['03:00:00', '0-1%1']);
  await site.admin(`scontrol release ${job.nativeId}`);
  await world.json(['wait', job.id]);
  expect(site.lines(`results/beta_${job.nativeId}/slurm-${job.nativeId}_1.out`)).toEqual(['0', '1']);
});

test.concurrent("passes on --chdir, --input and --test-only, and leaves requeueing to the site's default", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  world.write({
    'inner/words': '= inner\n',
    words: '= top\n',
    'moves.sh': `${HEADER}#SBATCH --chdir=/tmp\ncat words\n`,
  });
  site.write('outside/words', '= outside\n');
  const cluv = cluvIn(world, [site]);
  const submit = (...args) => submitted(world, cluv('submit', 'alpha', ...args));
  const jobs = await Promise.all([
    submit('moves.sh'),
    submit('moves.sh', '--chdir=inner'),
    submit('moves.sh', '-D', `$SCRATCH/${basename(site.dir)}/demo/inner`),
    submit('moves.sh', '-D', '../outside'),
    submit('job.sh', '--input=inner/words', '--', 'cat'),
  ]);
  expect((await Promise.all(jobs.map((job) => resultOf(world, job)))).flat()).toEqual(
    'top inner inner outside inner'.split(' '),
  );
  expect(await site.field(await submit('job.sh', '--hold'), 'Requeue')).toBe(
    await site.admin("scontrol show config | sed -n 's/^JobRequeue *= //p'"),
  );

  expect(await cluv('submit', 'alpha', 'job.sh', '--test-only')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/alpha: sbatch: Job \d+ to start at/),
  });
  expect(await cluv('submit', 'alpha', 'job.sh', '--test-only', '-p', 'nowhere')).toMatchObject({ code: 125 });
  expect(await world.json(['ls', '--all'])).toHaveLength(jobs.length + 1);
});

test.concurrent("status shows yesterday's jobs beside today's, and sh runs on each cluster", async ({
  world,
  siteOn,
  expect,
}) => {
  const { alpha, beta, configure } = bothSites(world, siteOn);
  configure();
  const cluv = cluvIn(world, [alpha, beta]);
  await cluv('login');
  const sbatch = (site, flags) =>
    site.ssh(`cd ${site.dir}; sbatch --parsable --mem=50M -J ${basename(site.dir)} ${flags}; true`);
  const [failed, held] = [await sbatch(alpha, '-W --wrap=false'), await sbatch(beta, '-H --wrap=true')].map((said) =>
    Number(/(\d+)\n$/.exec(said)?.[1]),
  );
  const lineOf = (cluster, job_id) =>
    JSON.stringify({ job_id, cluster, git_commit: 'abcdef012', submitted_at: '2020-01-02T03:04:05.678901' });
  world.write({ '../cache/cluv/project/jobs.jsonl': `${lineOf('alpha', failed)}\ndamaged\n${lineOf('beta', held)}\n` });
  const job = await submitted(world, cluv('submit', 'alpha', 'job.sh', '--hold'));
  const shown = await until('the accounting to catch up', async () => {
    const { stdout } = await cluv('status');
    return stdout.includes(' failed') && stdout;
  });
  await beta.admin(`scancel ${held}`);
  expect(shown).toMatch(/Storage on beta:\n.*Filesystem/);
  expect(shown.match(/^\w+ +\d{3,} .*/gm)).toEqual([
    expect.stringMatching(`alpha +${job.nativeId} +${job.id} .* queued`),
    expect.stringMatching(`alpha +${failed} +abcdef0 +failed`),
    expect.stringMatching(`beta +${held} +abcdef0 +pending`),
  ]);
  const lines = readFileSync(join(world.root, 'cache/cluv/project/jobs.jsonl'), 'utf8').trim().split('\n');
  expect(JSON.parse(lines[3])).toMatchObject({ job_id: Number(job.nativeId), git_commit: job.gitCommit });

  const ran = await cluv('sh', 'echo', '$USER;', 'exit', '4');
  expect([ran.code, ran.stdout.split('\n').sort()]).toEqual([4, ['', 'alpha: ada', 'beta: ada']]);
});

test.concurrent('clean removes only runs that were fetched, deleted here, and are over', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const cluv = cluvIn(world, [site], { results_path: resultsIn(world, site) });
  const { nativeId } = await submitted(world, cluv('submit', 'alpha', 'job.sh', '--hold'));
  const pruned = ['gone', 'grown', `alpha_${nativeId}`];
  const make = (...files) =>
    site.ssh(`cd ${site.dir}/results; for f in ${files.join(' ')}; do mkdir -p \${f%/*}; echo >>$f; done`);
  await make(...[...pruned, 'kept'].map((run) => `${run}/loss`));
  // A fetch counts from the start of its second.
  const made = Math.floor(Date.now() / 1000);
  await until('the next second', () => Date.now() / 1000 > made + 1);
  await cluv('sync');
  for (const run of pruned) rmSync(join(world.project, 'logs', run), { recursive: true });
  await make('grown/loss', 'unseen/loss');

  expect(await cluv('clean', '--dry-run')).toMatchObject({ code: 0, stdout: 'alpha: gone\n' });
  expect(await cluv('clean')).toMatchObject({ code: 2, stderr: expect.stringContaining('--force') });
  expect(existsSync(site.path('results/gone'))).toBe(true);
  expect(await cluv('clean', '-f')).toMatchObject({ code: 0 });
  expect(readdirSync(site.path('results'))).toEqual([`alpha_${nativeId}`, 'grown', 'kept', 'unseen']);
});
