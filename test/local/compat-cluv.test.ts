import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { importer } from '../../src/compat/cluv/importer.ts';
import { shortHash } from '../../src/model/id.ts';
import { test, until } from '../support/world.ts';

const SCRIPT = '#!/bin/sh\n#SBATCH --time=5\n#SBATCH --mem=1G\n#SBATCH --qos=own\nexec "$@"\n';

const CURRENT = `
[project]
name = "demo"
[tool.cluv]
results_path = "$SCRATCH/runs"
job_script_path = "scripts/job.sh"
env = { MODE = "offline", CACHE = "$SCRATCH/cache", HF_TOKEN = "hush-hush$ed", SBATCH_PARTITION = "slow", SBATCH_MEM_PER_CPU = "2G" }
sbatch_args = { time = "3:00:00", requeue = true, c = 4, exclusive = false }
local.env = { SCRATCH = "$HOME/scratch" }
[tool.cluv.clusters.north]
env = { MODE = "online" }
sbatch_args = { mem = "8G", requeue = false }
[tool.cluv.clusters.south]
results_path = "~/runs"
sbatch_args = [{ account = "one" }, { account = "two" }]
container = { deploy_path = "/images", extra_apt = ["git"] }
`;

const OLDEST = `
[tool.cluv]
job_script = "scripts/job.sh"
results_path = "logs"
[tool.cluv.slurm]
SBATCH_TIME = "1:00:00"
SBATCH_REQUEUE = true
SBATCH_JOB_NAME = "study"
[tool.cluv.clusters.north]
SBATCH_TIMELIMIT = 90
UV_OFFLINE = 1
`;

/** A committed project. Its ssh only reads settings, so that no test here can reach a host. */
function cluvIn(world, pyproject, files = {}) {
  world.write({ 'pyproject.toml': pyproject, 'scripts/job.sh': SCRIPT, ...files });
  world.write(
    { '../bin/ssh': '#!/bin/sh\ncase " $* " in *" -G "*) exit 0 ;; esac\necho ssh was called >&2; exit 255\n' },
    0o755,
  );
  Object.assign(world.env, { HOME: world.root, PATH: `${world.root}/bin:${world.env.PATH}`, SCRATCH: undefined });
  world.env.XDG_CACHE_HOME = join(world.root, 'cache');
  world.commit();
  return (args, options?) => world.sortie(['compat', 'cluv', ...args], options);
}

function flagsIn(request: string) {
  return request
    .match(/(?<=^ {2}'?)--.*?(?='? \\$)|(?<=^#SBATCH ).*/gm)
    ?.filter((flag) => !/^--(chdir|input|output|error|open-mode|comment)=/.test(flag));
}

test.concurrent('ranks directives, SBATCH_ variables, sbatch_args and flags as sbatch does', async ({
  world,
  expect,
}) => {
  const cluv = cluvIn(world, CURRENT);
  const { stdout } = await cluv(['submit', 'north', '-t', '7', '--dry-run', '-C', 'a b'], {
    cwd: join(world.project, 'scripts'),
  });
  expect(flagsIn(stdout)?.sort()).toEqual([
    '--constraint=a b',
    '--cpus-per-task=4',
    '--export=ALL',
    '--job-name=cluv-job',
    '--mem=8G',
    '--partition=slow',
    '--qos=own',
    '--time=7',
  ]);
  expect(stdout).toContain('export MODE=online\n');
  expect(stdout).toMatch(/export CACHE="\$\{SCRATCH.*\/cache/);
  expect(stdout).toContain(`export GIT_COMMIT=${world.git('rev-parse', 'HEAD')}`);
  expect(stdout).not.toContain('hush-hush');
});

test.concurrent('races every allocation of every cluster that is not disabled', async ({ world, expect }) => {
  const cluv = cluvIn(world, CURRENT);
  const entrants = async () => (await cluv(['submit', '--dry-run', 'first'])).stdout.match(/(?<=^# Entrant ).*/gm);
  expect((await cluv(['disable', 'north', '1d', '6h'])).stdout).toMatch(/^north is disabled until \d{4}/);
  expect(await entrants()).toEqual(['south/slow@one', 'south/slow@two']);
  expect(await cluv(['submit', 'north'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cluv enable north'),
  });
  await cluv(['enable', 'north']);
  expect(await entrants()).toEqual(['north', 'south/slow@one', 'south/slow@two']);
  await cluv(['disable', 'south', '200ms']);
  await until('the period to end', async () => (await entrants())?.length === 3);
});

test.concurrent('reads the oldest files, and warns of variables that Slurm ignores', async ({ world, expect }) => {
  const { stdout, stderr } = await cluvIn(world, OLDEST)(['submit', 'north', '--dry-run']);
  expect(flagsIn(stdout)).toEqual(['--job-name=cluv-study', '--time=90', '--mem=1G', '--qos=own']);
  expect(stdout).toContain('export UV_OFFLINE=1\n');
  expect(stdout).toMatch(/sortie_link logs "\$\{HOME.*\/project\/logs\n/);
  expect(stderr).toMatch(/pyproject.toml:6: .*SBATCH_TIME: .*no effect. Did you mean SBATCH_TIMELIMIT/);
  expect(stderr).toMatch(/pyproject.toml:7: .*takes "True" for no/);
});

test.concurrent("a script's own job name holds, and a dry run changes nothing", async ({ world, expect }) => {
  const cluv = cluvIn(world, CURRENT, { 'named.sh': '#!/bin/sh\n#SBATCH -J mine\n' });
  world.write({ 'scripts/job.sh': 'changed' });
  const { stdout } = await cluv(['submit', 'north', 'named.sh', '--autocommit', '--dry-run']);
  expect(flagsIn(stdout)).toContain('--job-name=mine');
  expect([world.git('status', '--porcelain'), existsSync(world.home)]).toEqual(['M scripts/job.sh', false]);
});

test.concurrent('refuses by name what it does not cover, and what is wrong', async ({ world, expect }) => {
  const cluv = cluvIn(world, CURRENT);
  const cases = [
    [['init'], /does not cover init.\n.*cluster-uv/],
    [['submit', 'north', '--chunking=soon'], /not a number of hours/],
    [['submit', 'north', '--chunking', '--array=0-1'], /is one already/],
    [['submit', 'north', '--vram=lots'], /not an amount of memory/],
    [['submit', 'north', '--wrap=true'], /no --wrap with a job script/],
    [['submit', 'north', '--array=0..3'], /--array/],
    [['submit', 'nort'], /no cluster "nort".\nDid you mean "north"/],
    [['submit', 'north', 'missing.sh'], /missing.sh: it does not exist/],
    [['submit', '--max-wait', '30d', 'first'], /24d at most/],
    [['submit', 'north', 'scripts/job.sh', 'main.py'], /arguments after --/],
    [['disable', 'north', 'soon'], /"soon" is not a duration/],
  ] as const;
  for (const [args, message] of cases)
    expect(await cluv(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  world.write({ 'pyproject.toml': `${CURRENT}result_path = "x"\n` });
  expect((await cluv(['status'])).stderr).toMatch(/pyproject.toml:17: .*Unknown key.\nDid you mean "results_path"/);
});

test.concurrent('shows no password', async ({ world, expect }) => {
  const tableOf = (name) => `[tool.cluv.clusters.${name}]\nhttps_proxy = "http://ada:hush-${name}@proxy"\n`;
  const cluv = cluvIn(world, tableOf('north') + tableOf('south'));
  const submit = (target) => cluv(['submit', target, 'scripts/job.sh', '--dry-run']);
  const [one, both] = await Promise.all([submit('north'), submit('first')]);
  expect([one.code, both.code]).toEqual([0, 0]);
  expect(JSON.stringify([one, both])).not.toContain('hush');
});

test.concurrent('shares the disabled clusters with cluv, and keeps the rest of its cache', async ({
  world,
  expect,
}) => {
  const cluv = cluvIn(world, CURRENT);
  const file = '../cache/cluv/project/cluv_cache.yaml';
  const pause = (until) => `{disabled_at: 2020-01-01 00:00:00+00:00, disabled_until: ${until}}`;
  const disabled = `{north: ${pause('null')}, south: ${pause('2020-01-02 03:04:05.678901+00:00')}}`;
  world.write({ [file]: `disabled_clusters: ${disabled}\nproject_states: {north: {uv_version: '0.10'}}\n` });
  const codes = () =>
    Promise.all(['north', 'south'].map(async (name) => (await cluv(['submit', name, '--dry-run'])).code));
  expect(await codes()).toEqual([2, 0]);
  await Promise.all([cluv(['enable', 'north']), cluv(['disable', 'south', '2'])]);
  expect(await codes()).toEqual([0, 2]);
  expect(readFileSync(join(world.project, file), 'utf8')).toMatch(
    /^disabled_clusters:\n +south:\n.*\n +disabled_until: "\d{4}-\S+Z"\nproject_states:\n +north:\n +uv_version: "0.10"\n$/,
  );
});

test.concurrent('a cluster that an earlier sortie disabled stays so until it is enabled', async ({ world, expect }) => {
  const cluv = cluvIn(world, OLDEST);
  world.write({ [`../state/compat/cluv/disabled-${shortHash(world.project, 'north')}.json`]: '{}' });
  expect((await cluv(['submit', 'north', '--dry-run'])).stderr).toContain('north is disabled.');
  await cluv(['enable', 'north']);
  expect(await cluv(['submit', 'north', '--dry-run'])).toMatchObject({ code: 0 });
});

test.concurrent('on a cluster, naming it calls its own sbatch', async ({ world, expect }) => {
  const cluv = cluvIn(world, OLDEST);
  world.write(
    { '../bin/sbatch': '#!/bin/sh\necho "sbatch: error: Invalid account, says this machine" >&2; exit 1\n' },
    0o755,
  );
  const { stderr } = await cluv(['submit', 'north'], { env: { CC_CLUSTER: 'north' } });
  expect(stderr).toMatch(/north refused the job:\n.*says this machine/);
});

const ON_THIS_MACHINE = `
[project]
name = "demo"
[tool.cluv]
results_path = "$SCRATCH/results"
datasets_path = "$SCRATCH/data"
data_source = "north:~/north/source"
local.env = { SCRATCH = "$HOME/laptop" }
clusters.north = { results_path = "~/north/results", project_dir = "north/demo" }
clusters.south = { results_path = "~/south/results", datasets_path = "~/south/data", project_dir = "south/demo" }
`;

/** Both clusters are folders of this machine, and uv only notes its calls. */
function withLocalClusters(world) {
  const cluv = cluvIn(world, ON_THIS_MACHINE, { 'main.sh': 'echo committed', '.gitignore': 'logs\n' });
  world.write(
    {
      '../bin/uv':
        '#!/bin/sh\n[ "$1" != run ] || { shift; exec "$@"; }\nmkdir -p .venv; echo "$*" >>"$HOME/uv-calls"\n',
    },
    0o755,
  );
  world.write({ '../.profile': `PATH=${world.root}/bin:$PATH\n` });
  world.configure({
    clusters: { north: { type: 'local', root: '~/north/root' }, south: { type: 'local', root: '~/south/root' } },
  });
  return cluv;
}

test.concurrent('syncs code and datasets out and results back, and runs a command', async ({ world, expect }) => {
  const cluv = withLocalClusters(world);
  world.write({
    '../north/source/set': 'data',
    '../north/source/.datalad/x': '',
    '../south/results/south_1/loss': '0.1',
  });
  expect(await cluv(['sync', 'north,south', '--no-sync-datasets'])).toMatchObject({ code: 0 });
  expect(existsSync(join(world.root, 'south/data'))).toBe(false);
  expect(readlinkSync(join(world.project, 'logs'))).toBe(join(world.root, 'laptop/results'));
  expect(readFileSync(join(world.project, 'logs/south_1/loss'), 'utf8')).toBe('0.1');

  const ran = await cluv(['run', 'south', 'sh', '-c', 'sh main.sh; cat logs/*/loss; echo "$0"; exit 4', '-q $x']);
  expect(ran).toMatchObject({ code: 4, stdout: 'committed\n0.1-q $x\n' });
  expect(readdirSync(join(world.root, 'south/data'))).toEqual(['set']);
  expect(readFileSync(join(world.root, 'uv-calls'), 'utf8')).toBe('sync --quiet\n'.repeat(2));
});

test.concurrent.for([[[]], [['--detach']]])(
  'a commit that was made and synced on the cluster stays checked out there: %j',
  async ([flags], { world, expect }) => {
    const cluv = withLocalClusters(world);
    const [sync, there] = [['sync', 'north', '--no-sync-datasets'], join(world.root, 'north/demo')];
    await cluv(sync);
    world.git('-C', there, 'checkout', '-q', ...flags);
    world.write({ '../north/demo/main.sh': 'echo theirs' });
    world.git('-C', there, 'commit', '-qam', 'Theirs');
    expect(await cluv(sync, { cwd: there })).toMatchObject({ code: 0 });
    world.write({ more: '' });
    world.commit();
    expect(await cluv(sync)).toMatchObject({ code: 125, stderr: expect.stringContaining('stays at its commit') });
    expect(readFileSync(join(there, 'main.sh'), 'utf8')).toBe('echo theirs');
  },
);

test.concurrent('submits nothing if HEAD moves during the sync', async ({ world, expect }) => {
  const cluv = withLocalClusters(world);
  const commit = `git -C ${world.project} -c user.name=Ada -c user.email=ada@example.org commit -q --allow-empty -m Next`;
  world.write({ '../bin/uv': `#!/bin/sh\n${commit}\n` }, 0o755);
  const { stderr } = await cluv(['submit', 'north', 'scripts/job.sh', '--no-sync-datasets', '--', 'true']);
  expect(stderr).toContain('HEAD moved');
  expect(await world.json(['ls'])).toEqual([]);
});

test.concurrent('stops at changed tracked files, unless told to skip or commit them', async ({ world, expect }) => {
  const cluv = withLocalClusters(world);
  const submit = ['submit', 'north', 'scripts/job.sh', '--no-sync-datasets'];
  world.write({ 'main.sh': 'echo changed' });
  expect(await cluv(submit)).toMatchObject({ code: 1, stderr: expect.stringContaining('M main.sh') });
  expect(existsSync(join(world.root, 'north'))).toBe(false);
  const skipped = await cluv([...submit, '--', 'true'], { env: { SKIP_CLEAN_GIT_CHECK: '1' } });
  expect(skipped).toMatchObject({ code: 0, stderr: expect.stringContaining('not what GIT_COMMIT names') });

  world.write({ '../.gitconfig': '[user]\nname = Test\nemail = test@example.org\n' });
  const { stdout } = await cluv([...submit, '--autocommit', '--parsable', '--max-wait=1h', '--', 'true']);
  expect([stdout, world.git('status', '--porcelain')]).toEqual([expect.stringMatching(/^\d+\n$/), '']);
  const commit = world.git('rev-parse', 'HEAD').slice(0, 7);
  expect((await cluv(['status', 'jobs'])).stdout).toMatch(
    new RegExp(`north +${stdout.trim()} +cluv-job-\\w+ +${commit}`),
  );
});

test.concurrent('imports settings that ask sbatch for the same, with no secret value', async ({ world, expect }) => {
  const cluv = cluvIn(world, CURRENT);
  const [file] = importer.find(join(world.project, 'scripts'), world.env);
  const [{ config, leftOut }] = importer.convert([file as string], world.project, world.env, false);
  expect(config).toMatchObject({
    clusters: {
      north: {
        type: 'slurm',
        ssh: 'north',
        require_clean: true,
        secrets: ['HF_TOKEN'],
        paths: { CACHE: '$SCRATCH/cache' },
        env: { MODE: 'online' },
        links: { logs: '$SCRATCH/runs' },
      },
      south: { env: { MODE: 'offline', CONTAINER_PATH: '/images/current.sif' }, links: { logs: '~/runs' } },
    },
  });
  expect(config.defaults).toBeUndefined();
  expect(JSON.stringify([config, leftOut])).not.toContain('hush-hush');
  expect(leftOut.join('\n')).toMatch(/HF_TOKEN.*container.*results_path.*SCRATCH/s);

  const asked = (request) =>
    flagsIn(request)
      ?.filter((flag) => !flag.startsWith('--job-name'))
      .sort();
  const before = asked((await cluv(['submit', 'first', '--dry-run'])).stdout);
  writeFileSync(join(world.project, 'sortie.toml'), stringify(config));
  const { stdout } = await world.sortie(['run', 'cluv', '--dry-run'], { env: { HF_TOKEN: 'x' } });
  expect(asked(stdout)).toEqual(before);
  expect(before).toContain('--account=two');
});
