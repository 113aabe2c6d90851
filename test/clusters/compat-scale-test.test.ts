import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUSYBOX, unique } from '../support/kube-admin.ts';
import { journalOf, submittedNames } from '../support/load.ts';
import { inProject, runaiTarget } from '../support/runai-target.ts';
import { testbedEnv } from '../support/testbed.ts';
import { test, until } from '../support/world.ts';

const [V1, V2] = ['v1', 'v2-alone'].map((way) => runaiTarget(way, { settings: { volumes: {} } }));
const BY_RUNAI = { 'settings.py': 'SUBMIT_USING_KUBECTL = False\nDEFAULT_PROJECT = "ada"' };

const scaleTest = (line) => ['compat', 'scale-test', ...line.split(' ')];
const read = (world, path) => readFileSync(join(world.project, path), 'utf8');

async function present(kinds, names) {
  const { items } = JSON.parse(await inProject(['get', kinds, '-o', 'json']));
  return items.filter(({ metadata }) => names.includes(metadata.name));
}

/** Makes what Run:ai's controllers would, for one workload whose pod finds a node and one whose pod finds none. */
async function actAsControllers(labels, placed, unplaced) {
  const object = (apiVersion, kind, name, release, members = {}) => ({
    ...{ apiVersion, kind, ...members },
    metadata: { name, labels: { ...labels, release } },
  });
  const pod = (release, nodeSelector) =>
    object('v1', 'Pod', `${release}-0-0`, release, {
      spec: { nodeSelector, restartPolicy: 'Never', containers: [{ name: 'a', image: BUSYBOX, command: ['true'] }] },
    });
  const items = [
    object('run.ai/v1', 'RunaiJob', placed, placed),
    pod(placed, {}),
    pod(unplaced, { absent: 'yes' }),
    object('scheduling.run.ai/v2alpha2', 'PodGroup', `pg-${placed}`, placed),
    object('v1', 'Event', `${placed}.1`, placed, {
      reason: 'ProvisioningSucceeded',
      firstTimestamp: '2030-01-01T00:00:00Z',
      involvedObject: { namespace: 'runai-ada', name: `${placed}-0-0-pvc-0` },
    }),
  ];
  await inProject(['create', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await until('the scheduler to judge both pods', async () =>
    (await present('pods', [`${placed}-0-0`, `${unplaced}-0-0`])).every(({ status }) => status.conditions),
  );
}

test.concurrent('S1 S9: all of the count are made by manifest, and a sample has only what was measured', async ({
  world,
  expect,
  onTestFinished,
}) => {
  world.env.KUBECONFIG = testbedEnv.KUBECONFIG;
  world.write({ 'settings.py': 'TEST_SCHEDULER_EVENT_TIMES = True' });
  const run = await world.sortie(scaleTest('-n 5 -p 3 --project ada --pvc'));
  expect(run.code, run.stderr).toBe(0);
  expect(run.stderr).toMatch(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \[INFO\] Submitted 5 of 5 /m);
  const names = submittedNames(world, 'logs');
  expect((await present('trainingworkloads', names)).map(({ spec }) => spec.name.value)).toEqual(names);
  expect(names).toHaveLength(5);

  const labels = { suite: unique('scale') };
  const removeRelatives = (kinds) => inProject(['delete', kinds, '-l', `suite=${labels.suite}`, '--wait=false']);
  onTestFinished(() => removeRelatives('pods,runaijobs,podgroups,events'));
  await actAsControllers(labels, names[0], names[1]);
  // The original's folder has nothing but this file.
  world.write({ 'theirs/submitted.json': read(world, 'logs/submitted.json') });
  await Promise.all(['sample', 'sample -o theirs -t training -p ada'].map((line) => world.sortie(scaleTest(line))));
  const sampled = read(world, 'logs/sampled.json');
  expect(read(world, 'theirs/sampled.json')).toBe(sampled);
  const measured = JSON.parse(sampled).map((entry) =>
    Object.keys(entry).flatMap((key) => (entry[key] && /(.*)Timestamp/.exec(key)?.[1]) || []),
  );
  const pods = ['firstPodCreated', 'lastPodCreated'];
  expect(measured.slice(0, 3)).toEqual([
    ['workloadCreated', 'jobCreated', ...pods, 'podGroupCreated', 'podSchedulingDecision', 'firstPVCBind'],
    ['workloadCreated', ...pods],
    ['workloadCreated'],
  ]);

  await removeRelatives('pods,events');
  expect((await world.sortie(['load', 'clean', 'logs', '-y'])).stderr).toContain('Removed 5 workloads');
  expect((await world.sortie(['load', 'sample', 'logs'])).stderr).toContain('Found 1 of 5');
  expect(read(world, 'logs/sampled.json')).toBe(sampled);
  const [report] = await Promise.all([
    world.sortie(['load', 'report', 'logs', '--json']),
    world.sortie(scaleTest('plot')),
  ]);
  expect(JSON.parse(report.stdout).runs[0].stages.scheduled).toMatchObject({ count: 1, missing: 4 });
  expect(read(world, 'logs/general.html')).toContain('of 1 workload; 4 not measured');
});

test.concurrent('S6: an interrupt loses no entry, and a new run keeps the earlier files', async ({ world, expect }) => {
  world.env.KUBECONFIG = testbedEnv.KUBECONFIG;
  const first = world.start(scaleTest('-n 900 -p 1 --delay 0.1 -t interactive --project ada'));
  const file = join(world.project, 'logs/submitted.json');
  await until('some entries', () => existsSync(file) && submittedNames(world, 'logs').length > 1);
  first.child.kill('SIGINT');
  expect((await first.done).code).toBe(130);
  const names = submittedNames(world, 'logs');
  const ofRun = ['-l', `sortie/load=${JSON.parse(read(world, 'logs/run.json')).id}`, '-o', 'name'];
  expect((await inProject(['get', 'interactiveworkloads', ...ofRun])).match(/j-\w+/g)).toEqual(names);

  expect((await world.sortie(scaleTest('-n 1 -t distributed --project ada'))).code).toBe(0);
  expect(submittedNames(world, 'logs/earlier/1')).toEqual(names);
  await Promise.all(['logs', 'logs/earlier/1'].map((dir) => world.sortie(['load', 'clean', dir, '-y'])));
  expect(
    await present('interactiveworkloads,distributedworkloads', [...names, ...submittedNames(world, 'logs')]),
  ).toEqual([]);
});

test.concurrent('S3: runai gets the workers, interactive workloads and a volume for each', async ({
  world,
  expect,
}) => {
  world.use('lab', V1.cluster(world));
  world.env.SORTIE_ON = 'lab';
  world.write(BY_RUNAI);
  const lines = ['-n 1 -t distributed --num-workers 2 -g 0 -o spread', '-n 2 -t interactive -g 0.5 --pvc'];
  for (const run of await Promise.all(lines.map((line) => world.sortie(scaleTest(line)))))
    expect(run.code, run.stderr).toBe(0);
  const [spread] = await present('pytorchjobs', submittedNames(world, 'spread'));
  expect(spread.spec.pytorchReplicaSpecs.Worker.replicas).toBe(2);
  const call = V1.runaiOf(world).submissions.find((words) => words.includes('--interactive'));
  expect(call.join(' ')).toMatch(/^submit --name j-\w+ --interactive --gpu 0\.5 .* --command -- sleep infinity$/);

  // Pods that shared a claim's name would not both be scheduled.
  await until('both to be scheduled', async () => (await world.json(scaleTest('sample'))).scheduled === 2);
  await Promise.all(['logs', 'spread'].map((dir) => world.sortie(['load', 'clean', dir, '-y'])));
  expect(await present('jobs,pytorchjobs', [spread.metadata.name, ...submittedNames(world, 'logs')])).toEqual([]);
});

test.concurrent('S4: failures are recorded and exit non-zero, and a lost reply is found', async ({ world, expect }) => {
  world.use('lab', V2.cluster(world));
  world.env.SORTIE_ON = 'lab';
  world.write(BY_RUNAI);
  V2.runaiOf(world).suffer('odd refusal');
  const refused = await world.sortie(scaleTest('-n 2 -g 0'));
  expect(refused).toMatchObject({ code: 125, stdout: '', stderr: expect.stringMatching(/ERROR\] j-.*not be handled/) });
  expect(journalOf(world, 'logs').filter(({ event }) => event === 'failed')).toHaveLength(2);

  V2.runaiOf(world).suffer('lost reply');
  const found = await world.sortie(scaleTest('-n 1 -g 0'));
  expect(found, found.stderr).toMatchObject({ code: 0, stdout: `${submittedNames(world, 'logs')} created\n` });
  expect((await world.sortie(['load', 'clean', 'logs', '-y'])).stderr).toContain('Removed 1 workload.');
});
