import { expect, onTestFinished, test } from 'vitest';
import { submitArgv } from '../../../src/backends/runai/argv.ts';
import { bootFrom } from '../../../src/backends/runai/boot.ts';
import { CliLauncher } from '../../../src/backends/runai/cli-launcher.ts';
import { wishOf } from '../../../src/backends/runai/workload.ts';
import { RunaiCommand } from '../../../src/transport/runai/command.ts';
import { detectDialect } from '../../../src/transport/runai/detect.ts';
import { StandInRunai } from '../../support/runai-stand-in.ts';
import { refusal } from '../config/project.ts';
import { submission } from './job.ts';

const EVERY_KEY = `
workspace = "lab"
node_pools = ["h100", "a100"]
preemptible = true
uid = 1000
gid = 2000
volumes."/data" = "datasets"
volumes."/scratch" = { size = "100G", class = "fast" }
volumes."/conf" = { config_map = "conf" }
tolerations = ["gpu", "team=ml:NoSchedule", { key = "spot", effect = "NoExecute", tolerationSeconds = 0 }]
env = { MODE = "a b=c,d", ODD = "$(id)" }
expose = ["8888", "30022:22"]
labels = { team = "ml" }
annotations = { note = "yes" }
resources = { "rdma/rdma" = 1 }
pull_policy = "IfNotPresent"
privilege_escalation = true
cpus = 8
memory = "16G"
time = "4h"`;

const KINDS = {
  interactive: [`${EVERY_KEY}\nentrypoint = true`, { interactive: true, gpus: '0.5' }],
  training: [`${EVERY_KEY}\nsecrets = ["TOKEN"]\nsecrets_from = "tokens"`, { gpuMemory: '10G', retries: '2' }],
  distributed: [`${EVERY_KEY}\nsecrets = ["TOKEN"]\nhost_ipc = true`, { nodes: '3', gpus: '8' }],
};

/** The stand-in reads its arguments before it finds that it is logged out. */
async function loggedOut(generation, release?) {
  const standIn = new StandInRunai(generation);
  standIn.install(generation, release);
  onTestFinished(() => standIn.remove());
  standIn.suffer('logged out');
  const command = new RunaiCommand('rcp', standIn.program, 'ada', process.env);
  const dialect = await detectDialect(command, standIn.folder, { mayWrite: false });
  return { dialect, answerTo: (words) => command.run(words).catch(({ message }) => message) };
}

const argvOf = (dialect, job) => submitArgv(job.cluster, dialect, job, bootFrom(['AAAA'], undefined));
const v2With = (...flags) => ({ generation: 2, flags: { interactive: flags, training: flags, distributed: flags } });
const V1 = { generation: 1 };

test.each([1, 2].flatMap((generation) => Object.keys(KINDS).map((kind) => [generation, kind])))(
  "v%i's argv for %s work is as its golden file says, and has only documented flags",
  async (generation, kind) => {
    const { dialect, answerTo } = await loggedOut(generation);
    const [settings, request] = KINDS[kind];
    const job = submission(settings, { ...request, priority: generation === 2 ? 'medium' : undefined });
    const cluster = { ...job.cluster, runai: { ...job.cluster.runai, dialect } };
    const text = new CliLauncher({ cluster, hasApi: true }).describe(job);
    await expect(text).toMatchFileSnapshot(`golden/v${generation}-${kind}.txt`);
    expect(text).toContain("-e 'MODE=a b=c,d'");
    expect(text).not.toMatch(/--environment|hunter2/);
    expect(await answerTo(argvOf(dialect, job))).toContain('not logged in');
  },
);

test.each([
  [2, '--gpu-portion-request'],
  [3, '--gpu-memory-portion-request'],
])('release %i is asked for a fraction with %s, and for a volume from a Secret', async (release, flag) => {
  const { dialect, answerTo } = await loggedOut(2, release);
  const argv = argvOf(dialect, submission('volumes."/keys" = { secret = "keys" }', { gpus: '0.5' }));
  expect(argv.join(' ')).toContain(`${flag} 0.5`);
  expect(argv.join(' ')).toContain('--secret-volume name=keys,path=/keys');
  expect(await answerTo(argv)).toContain('not logged in');
});

test.each([
  [1, '--cpu 8 --cpu-limit 8'],
  [2, '--cpu-core-request 8 --cpu-core-limit 8'],
])("v%i is given a limit where the namespace's default is too low", async (generation, words) => {
  const { dialect, answerTo } = await loggedOut(generation);
  const job = submission('', { cpus: '8' });
  const argv = argvOf(dialect, { ...job, cluster: { ...job.cluster, bounds: { cpu: { defaultLimit: 1 } } } });
  expect(argv.join(' ')).toContain(words);
  expect(await answerTo(argv)).toContain('not logged in');
});

test.each([
  [1, 'workspace submit x -p ada', 'unknown command'],
  [1, 'submit --name x --allow-privilege-escalation true', 'unexpected arguments'],
  [1, 'submit x --cpu 500m', 'invalid argument'],
  [2, 'submit x', 'unknown command'],
  [2, 'training standard submit x --environment A=1', 'unknown flag'],
  [2, 'training standard submit x --node-pools a,b', 'invalid argument'],
  [2, 'workspace submit x --gpu-devices-request 0', 'invalid argument'],
])('the stand-in for v%i refuses %s', async (generation, line, words) => {
  expect(await (await loggedOut(generation)).answerTo(line.split(' '))).toContain(words);
});

test.each([
  [{ interactive: true, gpus: 'h100' }, true],
  [{ interactive: true, nodePools: ['v100', 'h100'] }, true],
  [{ interactive: true, gpus: 'v100' }, false],
  [{ interactive: true }, false],
  [{ gpus: 'v100' }, true],
  [{ gpus: 'h100', preemptible: false }, false],
])('where interactive work on h100 must be preemptible, for %j that is %s', (request, preemptible) => {
  const { cluster, spec } = submission('preemptible_pools = ["h100"]\ntime = "1h"', request);
  expect(wishOf(cluster, spec).preemptible).toBe(preemptible);
});

test("refuses to break the site's rule", () => {
  const settings = 'preemptible_pools = "big"\ngpu_pools.h100 = "big"\ntime = "1h"';
  const job = submission(settings, { interactive: true, gpus: 'h100', preemptible: false });
  expect(refusal(() => argvOf(V1, job))).toContain('in the pool big must be preemptible');
});

test('a job on several nodes is retried only where it works in place', () => {
  const request = { nodes: '2', retries: '2' };
  expect(refusal(() => argvOf(V1, submission('workspace = "none"', request)))).toContain('set workdir');
  const inPlace = submission('workspace = "none"', { ...request, workdir: '/data/run', sync: 'none' });
  expect(argvOf(v2With('restart-policy'), inPlace).join(' ')).toMatch(
    /--restart-policy OnFailure .* --backoff-limit 2 /,
  );
});

test('a runai that can hand over no Secret is refused a job that needs one', () => {
  const job = submission('secret_env = { TOKEN = "tokens" }');
  const cluster = { ...job.cluster, runai: { ...job.cluster.runai, dialect: v2With() } };
  const describe = () => new CliLauncher({ cluster, hasApi: true }).describe(job);
  expect(refusal(describe)).toContain('neither --env-secret nor --secret-volume');
});

test.each([
  ['both expose and service_ports', V1, 'expose = [22]\nservice_ports = [8888]'],
  ['tolerations', V1, 'tolerations = "gpu"'],
  ['tolerations', v2With(), 'tolerations = "gpu"'],
  ['the toleration', v2With('toleration'), 'tolerations = [{ key = "a,effect=NoExecute" }]'],
  ['the toleration', v2With('toleration'), 'tolerations = [{ operator = "Exists" }]'],
  ['the volume at /keys', v2With('configmap-map-volume'), 'volumes."/keys" = { secret = "keys" }'],
  ['the volume at /keys', v2With('secret-volume'), 'volumes."/keys" = { secret = "a,path=/etc" }'],
  ['privilege_escalation', V1, 'privilege_escalation = false'],
  ['a priority', V1, 'priority = "high"'],
  ['not preemptible', V1, 'preemptible = false'],
  ['non-preemptible training', v2With(), 'preemptible = false'],
  ['a read-only claim', v2With(), 'volumes."/data" = { claim = "d", read_only = true }'],
  ['the volume at /a,b', v2With(), 'volumes."/a,b" = "d"'],
])('refuses %s, for which it knows no flag', (what, dialect, settings) => {
  expect(refusal(() => argvOf(dialect, submission(settings)))).toMatch(new RegExp(`${what}.*route = "api"`));
});

test.each([
  ['workload login-abc123 not found', 'missing'],
  ['job "timeout-x1y2z3" already exists', 'exists'],
  ['project permission not found', 'project'],
  ['pod err-503-abc123-0-0 not found', 'missing'],
  ['session timed out, please login again', 'login'],
  ['Post "https://auth/login": dial tcp: i/o timeout', 'outage'],
  ['request failed with status 503', 'outage'],
  ['cpu request 500 is over the limit', 'other'],
  ['open /home/ada/.runai/config.json: permission denied', 'other'],
  ['unknown flag: --x\nUsage:\n  --wait-timeout', 'other'],
])('takes "%s" for the trouble %s', (said, trouble) => {
  expect(new RunaiCommand('rcp', 'runai', 'permission', {}).failure(said).trouble).toBe(trouble);
});

test.each([
  [1, '--completions 3 --parallelism 2'],
  [2, '--runs 3 --parallelism 2'],
])('v%i gets a sweep as one workload', async (generation, words) => {
  const { dialect, answerTo } = await loggedOut(generation);
  const argv = argvOf(dialect, submission('workspace = "lab"', { sweep: ['n=1..3'], maxParallel: 2 }));
  expect([argv.join(' '), await answerTo(argv)]).toEqual(
    [words, 'not logged in'].map((text) => expect.stringContaining(text)),
  );
});

test.each([
  ['workspace = "none"', true, ['runs', 'parallelism', 'env-secret'], 'has no workspace'],
  ['workspace = "none"', false, ['runs', 'parallelism', 'env-secret'], 'the Kubernetes API to use a sweep'],
  ['workspace = "lab"', true, ['env-secret'], 'lacks --runs or --parallelism'],
  ['workspace = "lab"', true, ['runs', 'parallelism'], 'as a sweep must'],
])('a sweep is refused where its pods could not take turns (%s, API %s, %j)', (settings, hasApi, flags, why) => {
  const job = submission(settings, { sweep: ['n=1..3'] });
  const cluster = { ...job.cluster, runai: { ...job.cluster.runai, dialect: v2With(...flags) } };
  expect(refusal(() => new CliLauncher({ cluster, hasApi }).describe(job))).toContain(why);
});
