import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { csubEnv } from '../support/csub.ts';
import { unique, volumePath } from '../support/kube-admin.ts';
import { StandInRunai } from '../support/runai-stand-in.ts';
import { inProject, objectsOf, STAND_IN_ACCESS } from '../support/runai-target.ts';
import { test, until } from '../support/world.ts';

/** A user of csub: `runai` on the PATH, a kubeconfig, a `.env`, and a home on the shared volume. */
function userOf(world, generation, onTestFinished, settings = {}) {
  const runai = new StandInRunai(generation, STAND_IN_ACCESS);
  const secret = unique('env');
  const folder = mkdtempSync(join(volumePath('datasets', 'runai-ada'), 'home-'));
  chmodSync(folder, 0o777);
  const home = `/mloscratch/${basename(folder)}`;
  Object.assign(world.env, { PATH: `${runai.folder}:${world.env.PATH}`, KUBECONFIG: STAND_IN_ACCESS.kubeconfig });
  world.write({ '.env': csubEnv({ RUNAI_SECRET_NAME: secret, WORKING_DIR: home, ...settings }) });
  onTestFinished(async () => {
    await inProject(['delete', 'jobs', '-l', `stand-in=${runai.id}`, '--wait=false']);
    await inProject(['delete', 'secret', secret, '--ignore-not-found']);
    runai.remove();
    rmSync(folder, { recursive: true, force: true });
  });
  const stored = async () => JSON.parse(await inProject(['get', 'secret', secret, '-o', 'json']));
  return { runai, secret, folder, home, stored, csub: (...args) => world.sortie(['compat', 'csub', ...args]) };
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
  expect([Object.keys(data), metadata.annotations]).toEqual([['HF_TOKEN', 'MORE'], undefined]);
  const job = await world.json(['wait', name]);
  expect(job).toMatchObject({ exitCode: 3, nativeId: name });
  expect(world.output(job.id, 'sortie.log')).toBe(`entrypoint ran\nyes yes zsh 1234 a#b c x#y ${home}/my exp; x\n`);
  expect(runai.calls.at(-1)).toEqual(['delete', 'job', name, '-p', 'ada']);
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
  expect((await csub()).stderr).toContain('no --env-secret for interactive jobs');
  world.write({ '.env': csubEnv({ RUNAI_SECRET_NAME: secret, GITHUB_TOKEN: 'new' }) });
  expect((await csub('--train', '--skip-secret-sync')).stderr).toContain(`${secret} has no GITHUB_TOKEN.`);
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
