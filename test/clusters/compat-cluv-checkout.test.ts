// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell text
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { stringify } from 'smol-toml';
import { cluvIn, cluvOf, HEADER, resultOf, submitted } from '../support/cluv.ts';
import { buildImage } from '../support/images.ts';
import { test } from '../support/site.ts';
import { until } from '../support/world.ts';

const GIT = 'git -c user.name=Ada -c user.email=ada@example.org';

function packageOf(name, more = {}) {
  return {
    project: { name, version: '1', 'requires-python': '>=3.8', ...more },
    'build-system': { requires: ['uv_build'], 'build-backend': 'uv_build' },
  };
}

/** Commits a version of the code, in each form that the scripts run. */
function commitVersion(world, version) {
  world.write({ 'say.sh': `echo "= ${version} $(cat data/set)"\n`, 'src/demo/__init__.py': `V = "${version}"\n` });
  return world.commit();
}

/** Each names the checkout in another way, and must run its own commit with the checkout's data. */
const WAYS = {
  'plain.sh': 'sh say.sh',
  'tilde.sh': 'cd ~/repos/demo && sh say.sh',
  'steps.sh': 'cd; cd repos; cd "$(echo demo)"; sh say.sh',
  'parts.sh': 'name=demo\ntop="$HOME/repos/$name"\nsrun sh "$top/say.sh"\necho saved >>"$top/data/kept"',
  'calls.sh': '. scripts/paths.sh\nsrun sh "$CODE/say.sh"',
  'argument.sh': '"$@"',
};

test.concurrent("queued jobs of two commits each run their own, however they name the home's checkout", async ({
  world,
  siteOn,
  spareAccount,
  expect,
}) => {
  const account = await spareAccount('alpha', 'bash');
  const site = siteOn(account.alias);
  world.write(Object.fromEntries(Object.entries(WAYS).map(([name, body]) => [name, `${HEADER}set -e\n${body}\n`])));
  world.write({ 'scripts/paths.sh': 'CODE=${CODE:-$HOME/repos/demo}\n', '.gitignore': 'data\n' });
  const cluv = cluvIn(world, [site], { clusters: { [site.alias]: { project_dir: 'repos/demo' } } });
  commitVersion(world, 'old');
  expect(await cluv('sync', site.alias)).toMatchObject({ code: 0 });
  account.write('repos/demo/data/set', 'numbers');

  const argument = ['sh', `/home/${site.user}/repos/demo/say.sh`];
  const submit = (script) => submitted(world, cluv('submit', site.alias, script, '--hold', '--', ...argument));
  const jobs = await Promise.all(Object.keys(WAYS).map(submit));
  const latest = commitVersion(world, 'new');
  jobs.push(await submit('tilde.sh'));
  await site.admin(`scontrol release ${jobs.map(({ nativeId }) => nativeId).join(',')}`);
  expect(await Promise.all(jobs.map((job) => resultOf(world, job)))).toEqual([
    ...Object.keys(WAYS).map(() => ['old numbers']),
    ['new numbers'],
  ]);
  expect(await site.ssh('cd repos/demo; git rev-parse HEAD; git status --porcelain; cat data/kept')).toBe(
    `${latest}\nsaved\n`,
  );
  // What was put in a job's folder for it is no output, and does not keep the folder from going.
  expect(jobs.flatMap(({ id }) => world.outputs(id)).filter((path) => !/^slurm-/.test(path))).toEqual([]);
  expect(await world.json(['gc'])).toMatchObject({ kept: [], failed: [] });
  expect(await site.ssh('cat repos/demo/data/set')).toBe('numbers');
});

test.concurrent('a script that clones the checkout and copies its environment runs an unpushed commit', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const cloning = `${HEADER}set -e
name=demo
top="$SCRATCH/${basename(site.dir)}/$name"
local_disk=$(mktemp -d ${site.dir}/node.XXXXXX)
srun bash -e <<END
  cd $local_disk
  git clone -q $top
  cd $name
  git checkout -q --detach $GIT_COMMIT
  cp -r $top/.venv .venv
  uv sync -q
END
srun uv --directory=$local_disk/$name run "$@"
echo "$SLURM_JOB_ID" >>$top/logs/copied
`;
  world.write({ 'cloning.sh': cloning, '.gitignore': 'logs\nuv.lock\n' });
  const cluv = cluvIn(world, [site], { results_path: 'logs', env: { UV_OFFLINE: '1' } }, packageOf('demo'));
  const program = ['--', 'python', '-c', 'import demo; print("=", demo.V)'];
  commitVersion(world, 'old');
  const old = await submitted(world, cluv('submit', 'alpha', 'cloning.sh', '--hold', ...program));
  const array = await submitted(world, cluv('submit', 'alpha', 'cloning.sh', '--hold', '-a', '0-2', ...program));
  // The commit is then on no branch, here or there.
  world.write({ 'src/demo/__init__.py': 'V = "new"\n' });
  world.git('commit', '-qa', '--amend', '-m', 'Amended');
  const latest = await submitted(world, cluv('submit', 'alpha', 'cloning.sh', ...program));
  await site.ssh(`cd ${site.dir}/demo && git reflog expire --expire=all --all && git gc -q --prune=now`);
  await site.admin(`scontrol release ${old.nativeId},${array.nativeId}`);

  expect([await resultOf(world, old), await resultOf(world, latest)]).toEqual([['old'], ['new']]);
  expect(await world.json(['wait', array.id])).toMatchObject({ state: 'succeeded' });
  for (const task of [0, 1, 2]) expect(world.output(array.id, `${task}/sortie.log`)).toContain('= old\n');
  expect(site.lines('demo/logs/copied')).toHaveLength(5);
  // Neither the environment that jobs share nor the checkout's has been pointed at a clone.
  const pointers = `cat ${site.dir}/root/envs/*/*/copy/.venv/lib/*/*/demo.pth ${site.dir}/demo/.venv/lib/*/*/demo.pth`;
  expect(await site.ssh(pointers)).not.toMatch(/node\.|\/jobs\//);
  expect(await world.json(['gc'])).toMatchObject({ kept: [], failed: [] });
});

test.concurrent('a container that mounts the checkout gets the submitted commit', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  await buildImage(site, 'current');
  world.write({
    'image.sh': `${HEADER}top=${site.dir}/demo
srun apptainer exec --env PYTHONPATH=$top --bind $top:$top --bind "$top":/code $CONTAINER_PATH "$@"\n`,
  });
  commitVersion(world, 'first');
  const clusters = { alpha: { container: { deploy_path: site.dir } } };
  const cluv = cluvIn(world, [site], { clusters }, packageOf('demo'));
  const line = 'for folder in . $PYTHONPATH /code; do (cd $folder && sh say.sh); done';
  const submit = () => submitted(world, cluv('submit', 'alpha', 'image.sh', '--hold', '--', 'sh', '-c', line));
  const jobs = [];
  for (const version of ['old', 'new']) {
    commitVersion(world, version);
    jobs.push(await submit());
  }
  site.write('demo/data/set', 'numbers');
  await site.admin(`scontrol release ${jobs.map(({ nativeId }) => nativeId).join(',')}`);
  expect(await Promise.all(jobs.map((job) => resultOf(world, job)))).toEqual(
    ['old', 'new'].map((version) => Array(3).fill(`${version} numbers`)),
  );
});

test.concurrent("yesterday's checkout keeps its commit for a job that is queued from it, and then follows", async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  world.write({ notes: 'ours\n', '.gitignore': 'data\nuv.lock\n__pycache__\n' });
  commitVersion(world, 'old');
  const cluv = cluvIn(world, [site], { results_path: `$SCRATCH/${basename(site.dir)}/results` }, packageOf('demo'));
  world.git('bundle', 'create', '-q', site.path('pushed'), '--all');
  const there = (script) => site.ssh(`set -e; cd ${site.dir}/demo; ${script}`);
  await site.ssh(`cd ${site.dir} && git clone -q pushed demo`);
  const queued = await there(`echo theirs >notes; mkdir data; echo numbers >data/set; uv sync -q
    sbatch --parsable --hold -J cluv-job -o ../yesterday.out job.sh sh say.sh`);

  const latest = commitVersion(world, 'new');
  const job = await submitted(world, cluv('submit', 'alpha', 'job.sh', '--', 'sh', 'say.sh'));
  expect(job.stderr).toContain(`would run other code: ${queued.trim()}`);
  expect(await resultOf(world, job)).toEqual(['new numbers']);
  const version = ['python', '-c', 'import demo, os; print(demo.V); open("made", "w")'];
  expect(await cluv('run', 'alpha', ...version)).toMatchObject({ code: 0, stdout: 'new\n' });
  expect(await cluv('sync', 'alpha')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('but for the checkout'),
  });
  await site.admin(`scontrol release ${queued}`);
  await until('it to leave the queue', async () => !(await site.admin(`squeue -h -j ${queued}`)));
  expect(site.lines('yesterday.out')).toEqual(['= old numbers']);

  expect(await cluv('run', 'alpha', ...version)).toMatchObject({ code: 0, stdout: 'new\n' });
  expect(await there('git rev-parse HEAD; git branch --show-current; git status -s; cat notes; readlink logs')).toBe(
    `${latest}\n${world.git('branch', '--show-current')}\n M notes\n?? logs\n?? made\ntheirs\n${site.dir}/results\n`,
  );
  const cache = readFileSync(join(world.root, 'cache/cluv/project/cluv_cache.yaml'), 'utf8');
  expect(cache).toMatch(/last_fetch_watermark: "\S+Z"/);
  expect(cache).toMatch(new RegExp(`checked_out_git_commit: "?${latest}`));
  expect((await submitted(world, cluv('submit', 'alpha', 'job.sh', '--', 'true'))).stderr).toContain(
    'without the edits on alpha to notes',
  );
});

test.concurrent('later jobs and commands find what a job wrote in its folder, and nothing else is replaced', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const cluv = cluvIn(world, [site]);
  world.write({ 'draft.txt': 'not committed' });
  const line = `mkdir -p "saved here"; echo step >>"saved here/last"; echo job >>late; echo = $(cat "saved here/last")
    { cat renamed; echo step; } >renamed.new; mv renamed.new renamed`;
  const submit = (...flags) => submitted(world, cluv('submit', 'alpha', 'job.sh', ...flags, '--', 'sh', '-c', line));
  const first = await submit('--hold');
  const second = await submit(`--dependency=afterok:${first.nativeId}`);
  await site.admin(`scontrol release ${first.nativeId}`);
  expect([await resultOf(world, first), await resultOf(world, second)]).toEqual([['step'], ['step step']]);
  expect(world.output(first.id, 'saved here/last')).toBe('step\n');

  // What the user removes there stays away.
  await site.ssh(`cd ${site.dir}/demo; rm -r 'saved here' late`);
  expect(await resultOf(world, await submit())).toEqual(['step']);
  site.write('demo/late', 'theirs\n');
  const ran = await cluv('run', 'alpha', '--', '--no-project', 'cat', 'saved here/last', 'late', 'renamed');
  expect(ran).toMatchObject({ code: 0, stdout: 'step\ntheirs\nstep\nstep\nstep\n' });
  expect(existsSync(site.path('demo/draft.txt'))).toBe(false);
});

test.concurrent('the checkout gets what a job renamed or made anew, and none of its code', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  world.write({ 'dropped.py': '', 'kept/.gitkeep': '' });
  const cluv = cluvIn(world, [site]);
  const submit = (line) => cluv('submit', 'alpha', 'job.sh', '--wait', '--', 'sh', '-ec', line);
  await cluv('sync', 'alpha');
  await site.ssh(`cd ${site.dir}/demo; mkdir out moved r1 ../far; ln -s r1 latest; ln -s ../far near
    echo 0 >prev; for file in last out/model moved/model kept/model r1/model near/model edited; do echo 1 >$file; done`);
  const saves = `mv prev oldest; mv last prev; mv moved moved.old; mv kept kept.old; rm -r out near edited
    mkdir out moved kept r2 near; ln -sfn "$PWD/r2" latest; echo >>dropped.py; echo theirs >$(echo ${site.dir})/demo/edited
    for file in last out/model moved/model kept/model r2/model near/model edited; do echo 2 >$file; done`;
  const job = await submitted(world, cluv('submit', 'alpha', 'job.sh', '--hold', '--', 'sh', '-ec', saves));
  world.git('rm', '-q', 'dropped.py');
  world.commit();
  await cluv('sync', 'alpha');
  await site.admin(`scontrol release ${job.nativeId}`);
  expect(await resultOf(world, job)).toBeNull();

  expect(await submit('test ! -e dropped.py')).toMatchObject({ code: 0 });
  const wanted = {
    ...{ oldest: '0', prev: '1', last: '2', edited: 'theirs', 'out/model': '2', 'r1/model': '1', '../far/model': '1' },
    ...{ 'moved.old/model': '1', 'moved/model': '2', 'kept.old/model': '1', 'kept/model': '2', 'r2/model': '2' },
  };
  expect(Object.fromEntries(Object.keys(wanted).map((file) => [file, site.lines(`demo/${file}`)[0]]))).toEqual(wanted);
  expect(await site.ssh(`readlink ${site.dir}/demo/latest`)).toBe(`${site.dir}/demo/r2\n`);
});

test.concurrent('the checkout gets the files of an array that is cancelled halfway, and not before', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('beta');
  site.configure({ login_setup: 'export SQUEUE_STATES=SUSPENDED' });
  const cluv = cluvIn(world, [site]);
  const line = `echo step >saved; touch ${site.dir}/begun; ${site.gate()}`;
  const job = await submitted(world, cluv('submit', 'beta', 'job.sh', '--array=0-2%1', '--', 'sh', '-c', line));
  await site.appears('begun');
  await cluv('sync', 'beta');
  expect(site.lines('demo/saved')).toEqual([]);
  await site.admin(`scancel ${job.nativeId}`);
  await until('it to leave the queue', async () => !(await site.admin('squeue -h -o %F')).includes(job.nativeId));
  await cluv('sync', 'beta');
  expect(site.lines('demo/saved')).toEqual(['step']);
});

test.concurrent("an image in the user's own table holds for the job alone", async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  await buildImage(site, 'own');
  site.configure({ image: `${site.dir}/own.sif`, setup: 'test -n "$APPTAINER_NAME"' });
  world.write({ 'inside.sh': '#!/bin/sh\n#SBATCH --mem=200M\necho "= ${APPTAINER_NAME:+inside}"\n' });
  const cluv = cluvIn(world, [site]);
  expect(await resultOf(world, await submitted(world, cluv('submit', 'alpha', 'inside.sh')))).toEqual(['inside']);
});

test.concurrent.for([
  ['an edit', 'echo theirs >say.sh', 'say.sh', /git says: .*say\.sh/],
  ['an ignored file', 'echo added >.git/info/exclude; echo theirs >added', 'added', /git says: .*added/],
  ['a commit', `echo theirs >own; git add own; ${GIT} commit -qm Own`, 'own', /commits that are nowhere else/],
  [
    'a detached commit',
    `git checkout -q --detach; echo theirs >own; git add own; ${GIT} commit -qm Own`,
    'own',
    /on no branch/,
  ],
  [
    'another project',
    `rm -rf .git ./*; git init -q -b other; echo theirs >own; git add own; ${GIT} commit -qm Own`,
    'own',
    /no history in common/,
  ],
] as const)(
  '%s on the cluster is not overwritten, and the job runs all the same',
  async ([, change, file, why], { world, siteOn, expect }) => {
    const site = siteOn('beta');
    const cluv = cluvIn(world, [site]);
    commitVersion(world, 'old');
    await cluv('sync', 'beta');
    await site.ssh(`cd ${site.dir}/demo; ${change}`);
    world.write({ added: 'ours\n', 'data/set': 'numbers' });
    commitVersion(world, 'new');
    expect(await cluv('sync', 'beta')).toMatchObject({ code: 125, stderr: expect.stringMatching(why) });
    const job = await submitted(world, cluv('submit', 'beta', 'job.sh', '--', 'sh', `${site.dir}/demo/say.sh`));
    expect(await resultOf(world, job)).toEqual(['new numbers']);
    expect(site.lines(`demo/${file}`)).toEqual(['theirs']);
  },
);

test.concurrent('a new checkout has the branch, its tags and its remote, also from a shallow clone', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  cluvIn(world, [site]);
  commitVersion(world, 'old');
  world.git('tag', '-a', '-m', 'One', 'v1');
  const clone = join(world.root, 'clone');
  world.git('clone', '-q', '--depth=1', `file://${world.project}`, clone);
  world.git('-C', clone, 'remote', 'set-url', 'origin', 'https://ada:hush@git.invalid/demo');
  const cluv = cluvOf(world, { cwd: clone });
  const job = await submitted(
    world,
    cluv('submit', 'alpha', 'job.sh', '--', 'sh', '-c', 'echo = $(git describe --dirty)'),
  );
  expect(await resultOf(world, job)).toEqual(['v1']);
  const asked =
    'git fsck 2>&1; git describe; git remote get-url origin; git config branch.$(git branch --show-current).remote';
  expect(await site.ssh(`cd ${site.dir}/demo; ${asked}`)).toBe('v1\nhttps://git.invalid/demo\norigin\n');
});

test.concurrent('a uv workspace works from its root, and from members with and without settings', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  const uses = (name) => ({ uv: { sources: { [name]: { workspace: true } } } });
  const own = { results_path: 'logs', clusters: { alpha: { project_dir: `${site.dir}/demo/apps/set` } } };
  const files = {
    'apps/lib/pyproject.toml': stringify(packageOf('lib')),
    'apps/bare/pyproject.toml': stringify({ ...packageOf('bare', { dependencies: ['lib'] }), tool: uses('lib') }),
    'apps/set/pyproject.toml': stringify({
      ...packageOf('set', { dependencies: ['lib'] }),
      tool: { ...uses('lib'), cluv: own },
    }),
    'apps/set/uv.sh': `${HEADER}cd ${site.dir}/demo/apps/set\nuv sync -q\nsrun uv run "$@"\n`,
    'uv.sh': `${HEADER}srun uv run "$@"\n`,
    '.gitignore': 'logs\nuv.lock\n',
  };
  world.write(files);
  for (const [name, folder] of Object.entries({ demo: '.', bare: 'apps/bare', set: 'apps/set' })) {
    world.write({
      [`${folder}/src/${name}/__init__.py`]: '',
      [`${folder}/main.py`]: `import ${name}, lib; print("= ${name}", lib.V)\n`,
    });
  }
  world.write({ 'apps/lib/src/lib/__init__.py': 'V = "old"\n' });
  const root = { ...packageOf('demo', { dependencies: ['lib'] }), tool: uses('lib') };
  root.tool.uv.workspace = { members: ['apps/*'] };
  cluvIn(world, [site], { results_path: 'logs', job_script_path: 'uv.sh' }, root);

  const from = (folder) => cluvOf(world, { cwd: join(world.project, folder) });
  const jobs = await Promise.all(
    [
      from('.')('submit', 'alpha', '--hold', '--', 'main.py'),
      from('.')('submit', 'alpha', '--hold', '--', '--package', 'bare', 'apps/bare/main.py'),
      from('apps/bare')('submit', 'alpha', '--hold', '--', 'main.py'),
      from('apps/set')('submit', 'alpha', 'uv.sh', '--hold', '--', 'main.py'),
      from('apps/set')('submit', 'alpha', '../../uv.sh', '--hold', '--', 'main.py'),
    ].map((running) => submitted(world, running)),
  );
  world.write({ 'apps/lib/src/lib/__init__.py': 'V = "new"\n' });
  world.commit();
  for (const name of ['bare', 'set'])
    expect(await from(`apps/${name}`)('run', 'alpha', 'main.py')).toMatchObject({ stdout: `= ${name} new\n` });
  await site.admin(`scontrol release ${jobs.map(({ nativeId }) => nativeId).join(',')}`);
  expect((await Promise.all(jobs.map((job) => resultOf(world, job)))).flat()).toEqual(
    ['demo', 'bare', 'bare', 'set', 'set'].map((name) => `${name} old`),
  );
  expect(existsSync(site.path('demo/.venv/pyvenv.cfg'))).toBe(true);

  // What another member declares is part of this one's environment.
  world.write({ 'apps/lib/pyproject.toml': stringify(packageOf('lib', { version: '2' })) });
  world.commit();
  const asked = ['python', '-c', 'from importlib.metadata import version; print("=", version("lib"))'];
  const later = await submitted(world, from('apps/set')('submit', 'alpha', '../../uv.sh', '--', ...asked));
  expect(await resultOf(world, later)).toEqual(['2']);
  expect((await world.json(['gc'])).kept).toEqual([]);
});
