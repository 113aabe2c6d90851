import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { csubEnv } from '../support/csub.ts';
import { unique, volumePath } from '../support/kube-admin.ts';
import { StandInRunai } from '../support/runai-stand-in.ts';
import { inProject, objectsOf, STAND_IN_ACCESS, TESTS_ALL } from '../support/runai-target.ts';
import { test, until } from '../support/world.ts';

/** A user of csub: `runai` on the PATH, a kubeconfig, a `.env`, and a home on the shared volume. */
function userOf(world, generation, onTestFinished, settings = {}) {
  const runai = new StandInRunai(generation, STAND_IN_ACCESS);
  const secret = unique('env');
  const folder = mkdtempSync(join(volumePath('datasets', 'runai-ada'), 'home-'));
  chmodSync(folder, 0o777);
  const home = `/mloscratch/${basename(folder)}`;
  Object.assign(world.env, { PATH: `${runai.folder}:${world.env.PATH}`, KUBECONFIG: STAND_IN_ACCESS.kubeconfig });
  world.env.HOME = join(world.root, 'laptop');
  mkdirSync(join(world.env.HOME, '.ssh'), { recursive: true });
  world.write({ '.env': csubEnv({ RUNAI_SECRET_NAME: secret, WORKING_DIR: home, ...settings }) });
  onTestFinished(async () => {
    await inProject(['delete', 'jobs,pytorchjobs', '-l', `stand-in=${runai.id}`, '--wait=false']);
    await inProject(['delete', 'secret', secret, '--ignore-not-found']);
    runai.remove();
    rmSync(folder, { recursive: true, force: true });
  });
  const stored = async () => JSON.parse(await inProject(['get', 'secret', secret, '-o', 'json']));
  return { runai, secret, folder, home, stored, csub: (...args) => world.sortie(['compat', 'csub', ...args]) };
}

function filledIn(data) {
  const entries = Object.entries<string>(data).filter(([, value]) => value);
  return Object.fromEntries(entries.map(([key, value]) => [key, atob(value)]));
}

test.concurrent('C1 C2 C3 C5 C6 C9: a training job runs in place, with just its secrets, as they are written', async ({
  world,
  expect,
  onTestFinished,
}) => {
  const settings = { HF_TOKEN: '"a#b c" # mine', EXTRA_SECRET_KEYS: 'MORE', MORE: 'x#y', UNLISTED: 'stays' };
  const { runai, secret, folder, home, stored, csub } = userOf(world, 1, onTestFinished, settings);
  const old = { apiVersion: 'v1', kind: 'Secret', metadata: { name: secret }, stringData: { UNLISTED: 'old' } };
  await inProject(['apply', '-f', '-'], JSON.stringify(old));
  expect([(await csub('--dry')).code, (await csub('--memory', 'much')).code]).toEqual([0, 2]);
  expect(Object.keys((await stored()).data)).toEqual(['UNLISTED']);

  mkdirSync(join(folder, 'my exp; x/env/bin'), { recursive: true });
  writeFileSync(join(folder, 'my exp; x/env/bin/activate'), 'ACTIVE=yes');
  const name = unique('train');
  const line = `: typed-token; echo "$ENTRYPOINT_RAN $ACTIVE \${ZSH_VERSION:+zsh} $(id -u) $HF_TOKEN $MORE $PWD"; exit 3`;
  const submitted = await csub(
    '-n',
    name,
    '--train',
    '--exp-folder',
    '$WORKING_DIR/my exp; x',
    '--venv',
    'env',
    '-c',
    line,
  );
  expect(submitted).toMatchObject({ code: 0, stdout: expect.stringContaining(`runai logs ${name} -p ada\n`) });
  const { data, metadata } = await stored();
  expect(filledIn(data)).toEqual({ HF_TOKEN: 'a#b c', MORE: 'x#y', UNLISTED: 'old' });
  expect(metadata.annotations).toBeUndefined();
  const job = await world.json(['wait', name]);
  expect(job).toMatchObject({ exitCode: 3, nativeId: name });
  expect(world.output(job.id, 'sortie.log')).toBe(`entrypoint ran\nyes yes zsh 1234 a#b c x#y ${home}/my exp; x\n`);
  // The workload stays, for `runai logs`.
  expect(execFileSync(runai.program, ['logs', name, '-p', 'ada'], { encoding: 'utf8' })).toContain('yes yes zsh');
});

test.concurrent('C4 C5: on v2, --time ends a command, and nothing runs outside its folder', async ({
  world,
  expect,
  onTestFinished,
}) => {
  const { csub, secret, stored } = userOf(world, 2, onTestFinished, { HF_TOKEN: 'x' });
  const [slow, lost] = [unique('slow'), unique('lost')];
  expect((await csub('--train', '--skip-secret-sync')).stderr).toMatch(/has no Secret/);
  expect((await csub('--sync-secret-only', '--skip-secret-sync')).stdout).toMatch(/^Wrote the Secret .* HF_TOKEN\.\n$/);
  const { resourceVersion } = (await stored()).metadata;
  const submitted = await csub('-n', slow, '--train', '--skip-secret-sync', '-t', '1', '-c', 'sleep 600');
  expect(submitted.stdout).toContain(`runai training standard exec ${slow} -p ada -it -- zsh\n`);
  expect((await stored()).metadata.resourceVersion).toBe(resourceVersion);
  await csub('-n', lost, '--train', '--exp-folder', 'nowhere', '-c', 'true; echo astray');
  const [timedOut, failed] = await Promise.all([slow, lost].map((name) => world.json(['wait', name])));
  expect([timedOut.exitCode, failed.exitCode]).toEqual([124, 1]);
  expect(timedOut.command).toMatch(/^env 'CSUB=sleep 600' /);
  expect(world.output(failed.id, 'sortie.log')).not.toContain('astray');
  world.write({ '.env': csubEnv({ RUNAI_SECRET_NAME: secret, EXTRA_SECRET_KEYS: 'MORE', MORE: 'new' }) });
  expect((await csub('--train', '--skip-secret-sync')).stderr).toContain(`${secret} has no MORE.`);
});

test.concurrent("C10: unnamed jobs do not collide, and a name's next holder is left alone", async ({
  world,
  expect,
  onTestFinished,
}) => {
  const { csub } = userOf(world, 1, onTestFinished, { LDAP_USERNAME: unique('ada') });
  const atOnce = await Promise.all([csub('--skip-secret-sync'), csub('--skip-secret-sync', '--node-type', 'full')]);
  expect(atOnce).toMatchObject([{ code: 0 }, { code: 0 }]);
  const jobs = (await world.json(['ls'])).filter(({ nativeId }) => nativeId);
  expect(new Set(jobs.map(({ nativeId }) => nativeId)).size).toBe(2);
  const [{ id, name }] = jobs;
  expect(await csub('-n', name)).toMatchObject({ code: 125, stderr: expect.stringContaining('already has a job') });

  await inProject(['delete', 'job', name, '--cascade=foreground']);
  await csub('-n', name);
  const next = await world.reaches(name, 'running');
  await until('the first to be over', async () => (await world.json(['status', id])).exitCode !== null);
  await world.json(['gc', '--force', id]);
  expect((await world.sortie(['exec', name, '--', 'sh', '-c', 'echo $NB_GROUP'])).stdout).toBe('lab\n');
  expect(await objectsOf(next.id, 'jobs')).toHaveLength(1);
});

test.concurrent('a job whose pod is on its way out is still its own, and comes back', async ({
  world,
  expect,
  onTestFinished,
}) => {
  const { csub } = userOf(world, 1, onTestFinished);
  const name = unique('back');
  await csub('-n', name, '--train', '-c', 'echo began; sleep 600');
  await world.prints(name, 'began');
  const pod = (await inProject(['get', 'pods', '-l', `release=${name}`, '-o', 'name'])).trim();
  const patch = (object, change) => inProject(['patch', object, '--type', 'merge', '-p', JSON.stringify(change)]);
  // As in a preemption, but the pod stays for as long as the test needs it.
  await patch(pod, { metadata: { finalizers: ['testbed.local/kept'] } });
  try {
    await patch(`job/${name}`, { spec: { suspend: true } });
    await inProject(['wait', pod, '--for', 'jsonpath={.status.phase}=Failed', '--timeout', '90s']);
    expect(await world.json(['status', name])).toMatchObject({ exitCode: null });
  } finally {
    await patch(pod, { metadata: { finalizers: null } });
  }
  await patch(`job/${name}`, { spec: { suspend: false } });
  await world.prints(name, 'attempt 2');
});

test.concurrent('jobs of csub.py and of sortie live on one Secret', async ({ world, expect, onTestFinished }) => {
  const { runai, secret, stored, csub } = userOf(world, 1, onTestFinished, { HF_TOKEN: 'new' });
  for (const file of ['github', 'github.pub']) writeFileSync(join(world.env.HOME, '.ssh', file), 'stays at home');
  const asCsubPy = async (values) => {
    const literals = Object.entries(values).map((pair) => `--from-literal=${pair.join('=')}`);
    const manifest = await inProject([
      'create',
      'secret',
      'generic',
      secret,
      ...literals,
      '--dry-run=client',
      '-o',
      'yaml',
    ]);
    await inProject(['apply', '-f', '-'], manifest);
  };
  const letIn = async (name) => {
    const pod = await until(`a pod of ${name}`, () =>
      inProject(['get', 'pods', '-l', `release=${name}`, '-o', 'name']),
    );
    await inProject(['patch', pod.trim(), '--type', 'merge', '-p', '{"spec": {"schedulingGates": null}}']);
    return pod.trim();
  };
  const line = 'echo "$HF_TOKEN,$WANDB_API_KEY,$SSH_PUBLIC_KEY,$(cat /tmp/id_rsa)"';
  const values = {
    HF_TOKEN: 'old',
    WANDB_API_KEY: 'revoked',
    SSH_PRIVATE_KEY_B64: btoa('private'),
    SSH_PUBLIC_KEY: 'public',
  };
  const [theirs, ours] = [unique('theirs'), unique('ours')];
  await asCsubPy({ ...values, LDAP_USERNAME: 'ada' });
  execFileSync(runai.program, [
    ...[
      'submit',
      '--name',
      theirs,
      '--project',
      'ada',
      '--image',
      'testbed.local/entrypoint:1',
      '--node-pools',
      'full',
    ],
    ...Object.keys(values).flatMap((key) => ['--environment', `${key}=SECRET:${secret},${key}`]),
    ...['--', '/bin/zsh', '-c', line],
  ]);

  const submitted = await csub('-n', ours, '--train', '--node-type', 'full', '-c', line);
  expect(submitted).toMatchObject({ code: 0, stderr: expect.stringContaining('the key that the Secret already has') });
  expect(JSON.stringify(filledIn((await stored()).data))).not.toMatch(/at home|revoked/);
  const pod = await letIn(theirs);
  await inProject(['wait', pod, '--for', 'jsonpath={.status.phase}=Succeeded', '--timeout', '90s']);
  expect(await inProject(['logs', pod])).toBe('entrypoint ran\nnew,,public,private\n');

  await asCsubPy({ ...values, HF_TOKEN: 'newer', WANDB_API_KEY: '' });
  await letIn(ours);
  const job = await world.json(['wait', ours]);
  expect([job.state, world.output(job.id, 'sortie.log')]).toEqual([
    'succeeded',
    'entrypoint ran\nnewer,,public,private\n',
  ]);
});

test.concurrent.for([1, 2])(
  'on v%i, an interactive job has its tokens, ssh key, memory and port',
  async (generation, { world, expect, onTestFinished }) => {
    const settings = { HF_TOKEN: `"a'b $(id) \\n"`, GITHUB_SSH_KEY_PATH: '~/.ssh/github' };
    const { runai, csub } = userOf(world, generation, onTestFinished, settings);
    writeFileSync(join(world.env.HOME, '.ssh/github'), 'private');
    const name = unique('dev');
    const submitted = await csub('-n', name, '--memory', '1G', '--port', '8888');
    expect(submitted.code, submitted.stderr).toBe(0);
    const words = runai.submissions[0].join(' ');
    expect(words).toMatch(
      generation === 1
        ? /--memory 1G .*--port 8888 /
        : /memory-request 1G .*--port service-type=ClusterIP,container=8888 /,
    );
    expect(words).not.toMatch(/nodeport|\$\(id\)/i);
    await world.reaches(name, 'running');
    const line = 'printf %s "$HF_TOKEN,$(cat /tmp/id_rsa)"';
    expect((await world.sortie(['exec', name, '--', 'sh', '-c', line])).stdout).toBe("a'b $(id) \\n,private");
  },
);

const withOperator = test.runIf(TESTS_ALL).concurrent.for([1, 2]);
/** Swaps a word with the other rank, by the variables that the operator's pods have. */
const MEETING = `if [ $RANK = 0 ]; then talk() { busybox nc -l -p $MASTER_PORT -e "$@" }
else talk() { until busybox nc $MASTER_ADDR $MASTER_PORT -e "$@" 2>/dev/null; do sleep 0.2; done } fi
talk sh -c 'echo "$0"; read -r word; echo "$word" >/tmp/heard' "from $RANK of $WORLD_SIZE"; cat /tmp/heard`;
const linesOf = (log, pattern) =>
  log
    .split('\n')
    .filter((line) => pattern.test(line))
    .sort();

withOperator(
  'on v%i, --workers 1 runs to its end, and the ranks exchange data',
  async (generation, { world, expect, onTestFinished }) => {
    const { csub } = userOf(world, generation, onTestFinished, { HF_TOKEN: 'x' });
    const name = unique('pair');
    await csub(
      '-n',
      name,
      '--workers',
      '1',
      '-g',
      '1',
      '-c',
      `${MEETING}; echo "has $HF_TOKEN$LOCAL_RANK$TORCHELASTIC_RUN_ID"`,
    );
    const job = await world.json(['wait', name]);
    const lines = linesOf(world.output(job.id, 'sortie.log'), /from|has/);
    expect([job.state, ...lines]).toEqual(['succeeded', '0: from 1 of 2', '0: has x', '1: from 0 of 2', '1: has x']);
  },
);

withOperator(
  'on v%i, --backofflimit starts a failed rank again',
  async (generation, { world, expect, onTestFinished }) => {
    const { csub, runai } = userOf(world, generation, onTestFinished);
    const name = unique('again');
    const failOnce = '[ $RANK = 0 -o -e failed ] || { touch failed; echo broke; exit 7 }';
    await csub('-n', name, '--workers', '1', '--backofflimit', '2', '-c', `${failOnce}\n${MEETING}`);
    expect(runai.submissions[0].join(' ')).toContain('--workers 1 --backoff-limit 2');
    const job = await world.json(['wait', name]);
    expect(job).toMatchObject({ state: 'succeeded', attempt: 2 });
    expect(linesOf(world.output(job.id, 'sortie.log'), /from|broke/)).toEqual([
      '0: from 1 of 2',
      '1: broke',
      '1: from 0 of 2',
    ]);
  },
);

withOperator(
  'on v%i, a rank that uses up --backofflimit gives the job its exit code',
  async (generation, { world, expect, onTestFinished }) => {
    const { csub } = userOf(world, generation, onTestFinished);
    const name = unique('spent');
    await csub(
      '-n',
      name,
      '--workers',
      '1',
      '--backofflimit',
      '2',
      '-c',
      '[ $RANK = 0 ] || { echo broke; exit 7 }; sleep 300',
    );
    const job = await world.json(['wait', name]);
    expect(job, world.output(job.id, 'sortie.log')).toMatchObject({ state: 'failed', reason: 'exit', exitCode: 7 });
    expect(world.output(job.id, 'sortie.log')).toContain('1: broke');
  },
);
