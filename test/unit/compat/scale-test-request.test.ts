import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { objectFor } from '../../../src/backends/kubernetes/load/manifests.ts';
import { cliSleepers } from '../../../src/backends/runai/load.ts';
import { requestOf } from '../../../src/compat/scale-test/request.ts';
import { Settings } from '../../../src/compat/scale-test/settings.ts';
import { arrivalsOf, stemOf } from '../../../src/load/request.ts';
import { workloadIn, workloadName } from '../../../src/model/load-plan.ts';
import { test } from '../../support/folder.ts';

function translate(cwd, line, files = {}, env = {}) {
  mkdirSync(join(cwd, 'yaml'), { recursive: true });
  for (const [path, text] of Object.entries<string>(files)) writeFileSync(join(cwd, path), text);
  return requestOf({ args: line.split(' '), options: { cwd, env } });
}

const EDITED = `apiVersion: example.org/v1\r
kind: Sleeper\r
metadata: { name: JOB_NAME_PLACEHOLDER, namespace: team-PROJECT_PLACEHOLDER }\r
spec:\r
  gpu: "NUM_GPUS"\r
  workers: NUM_WORKERS_PLACEHOLDER\r
  command: echo {{name}} JOB_NAME_PLACEHOLDER`;

test('S2: the type is training unless given, and a missing count is asked for by name', async ({ folder }) => {
  const { request, config } = await translate(folder, '-n 5');
  expect(request).toMatchObject({ out: 'logs', count: 5, manifest: { object: { kind: 'TrainingWorkload' } } });
  expect(config.clusters).toMatchObject({ 'scale-test': { type: 'runai', namespace: 'runai-project-0' } });
  await expect(translate(folder, '-t training')).rejects.toThrow('--num-workloads');
});

test('S5: the largest run has no name twice, and no name of another run', () => {
  const [plan, other] = [0, 1].map(() => ({ stem: stemOf({ namePrefix: 'j-' }), count: 100_000 }));
  const names = Array.from({ length: plan.count }, (_, index) => workloadName(plan, index));
  expect(new Set(names.filter((name) => /^j-[0-9a-f]{12}$/.test(name))).size).toBe(100_000);
  expect([plan, other].map((each) => workloadIn(each, `pg-${names[99_999]}-0-0`))).toEqual([99_999, undefined]);
});

test('S7: --delay sets a rate, and without it a slow call holds back no other', async ({ folder }) => {
  const arrivals = async (line) => arrivalsOf((await translate(folder, line)).request);
  expect(await arrivals('-n 9 -p 4 --delay 0.5')).toEqual({ kind: 'rate', perSecond: 8, burst: 4 });
  expect(await arrivals('-n 9')).toEqual({ kind: 'concurrency', concurrency: 8 });
});

test('the built-in distributed workload has its workers, GPUs and volume', async ({ folder }) => {
  const { request } = await translate(folder, '-n 1 -t distributed --num-workers 3 -g 0.5 --pvc');
  expect(request.manifest.object.spec).toMatchObject({
    workers: { value: 3 },
    gpu: { value: '0.5' },
    pvcs: { items: { 'pvc-new-0': { value: { path: '/path-new', ephemeral: true } } } },
  });
});

test.for(['', '\r\nstatus: {}'])('an edited template that ends in %j is filled in as text', async (end, { folder }) => {
  const files = {
    'yaml/training.yaml': `\ufeff${EDITED}${end}`,
    'yaml/pvc.yaml': '---\n  disk: JOB_NAME_PLACEHOLDER-data',
  };
  const { request, config } = await translate(folder, '-n 1 -g 2 --num-workers 3 --project ada --pvc', files);
  const plan = {
    id: 'load-a',
    stem: 'j-a',
    job: { spec: { command: {} } },
    workload: { kind: 'manifest', ...request.manifest },
  };
  expect(objectFor(request.manifest.object, plan, 'team-ada', 10).spec).toEqual({
    gpu: '2',
    workers: 3,
    command: 'echo {{name}} j-a0000a',
    disk: 'j-a0000a-data',
  });
  expect(config.clusters['scale-test'].namespace).toBe('team-ada');
});

test('an empty volume fragment is refused', async ({ folder }) => {
  await expect(translate(folder, '-n 1 --pvc', { 'yaml/pvc.yaml': '# later\n' })).rejects.toThrow('pvc.yaml is empty');
});

test('settings give the defaults, and SORTIE_ON the way to the cluster', async ({ folder }) => {
  const settings =
    "DEFAULT_PROJECT = 'p'\nDEFAULT_OUTPUT_DIR = 'out'\nSUBMIT_USING_KUBECTL = False\nRUNAI_CLI_PATH = './cli'";
  const { request, config } = await translate(
    folder,
    '-n 1',
    { 'settings.py': settings },
    { SORTIE_ON: 'lab', SORTIE_TRUST: '1' },
  );
  expect(request).toMatchObject({ on: 'lab', out: 'out', sleep: 'infinity' });
  expect(config.clusters).toEqual({
    lab: { project: 'p', namespace: 'runai-p', route: 'cli', command: join(folder, 'cli') },
  });
});

test.for([
  ['-n 0', '--num-workloads'],
  ['-n 1 -g 1;id', '--num-gpus'],
  ['-n 1 --project a"b', "project's name"],
  ['-n 1 -t general', 'training, distributed, interactive'],
  ['-n 1 --delay -1', '--delay'],
  ['-n 1 --tool-dir absent', 'is not a folder'],
  ['-n 1 --num 2', 'could be'],
])('S3: %s is refused', async ([line, cause], { folder }) => {
  await expect(translate(folder, line)).rejects.toMatchObject({
    kind: 'usage',
    message: expect.stringContaining(cause),
  });
});

function projectIn(folder, text) {
  writeFileSync(join(folder, 'settings.py'), text);
  return new Settings(folder).text('DEFAULT_PROJECT');
}

test.for([
  `DEFAULT_PROJECT = 'old'\nDEFAULT_PROJECT="a#b"  # it's 'new'`,
  `DEFAULT_PROJECT: str = ('a#b')\n"""\nDEFAULT_PROJECT = 'prose'\n"""\n# DEFAULT_PROJECT = 'no'`,
  `import os\nX = os.getenv('X'); DEFAULT_PROJECT = r'a#b'\nY = DEFAULT_PROJECT == 'c'`,
])('the constant in %j is read', (text, { folder }) => {
  expect(projectIn(folder, text)).toBe('a#b');
});

test.for([
  "DEFAULT_PROJECT = os.environ['P']",
  "DEFAULT_PROJECT += '-b'",
  "DEFAULT_PROJECT = f'{USER}'",
  "if big: X = 1; DEFAULT_PROJECT = 'b'",
  "    DEFAULT_PROJECT = 'b'",
  'from local_settings import *',
])('%j is refused with its line, as only Python could tell', (line, { folder }) => {
  expect(() => projectIn(folder, `DEFAULT_PROJECT = 'a'\n${line}`)).toThrow(/settings\.py:2: .*DEFAULT_PROJECT/);
});

test('names a stray word, an empty folder name and a flag without effect', async ({ folder }) => {
  await expect(translate(folder, '-o logs plot')).rejects.toThrow('got "plot"');
  await expect(translate(folder, '-n 1 --output-dir=')).rejects.toThrow('must name a folder');
  const warningsOf = async (line, files?) =>
    (await translate(folder, `-n 1 ${line}`, files)).warnings.filter((text) => !text.includes('--tool-dir')).join();
  expect(await warningsOf('-t distributed --num-workers 2 -g 2')).toBe('');
  expect(await warningsOf('--num-workers 2')).toMatch(/^--num-workers has no effect/);
  const fixed = { 'yaml/training.yaml': EDITED.replace('NUM_GPUS', '1') };
  expect(await warningsOf('-g 2 --num-workers 2', fixed)).toBe(
    '--num-gpus has no effect, as the template has no NUM_GPUS.',
  );
});

test("says so when it is started away from the tool's files, and finds them by --tool-dir", async ({ folder }) => {
  mkdirSync(join(folder, 'tool/yaml'), { recursive: true });
  const files = { 'tool/settings.py': '', 'tool/yaml/training.yaml': EDITED };
  expect((await translate(folder, '-n 1', files)).warnings).toEqual([
    expect.stringMatching(/has no settings.py or yaml\/training.yaml, .* --tool-dir/),
  ]);
  const { warnings, request } = await translate(folder, '-n 1 --tool-dir tool');
  expect([warnings, request.manifest.file]).toEqual([[], expect.stringContaining('tool/yaml/training.yaml')]);
});

test("through runai, a workload whose name only contains one of the run's is not removed", async () => {
  const plan = { stem: 'j-abcdef0', count: 1, job: { spec: { command: {} } } };
  const own = workloadName(plan, 0);
  const names = new Set([own, `${own}-copy`, `debug-${own}`]);
  const project = {
    list: async () => [...names].map((name) => ({ name })),
    verbs: async () => ({ delete: (name) => name }),
    command: { run: async (name) => names.delete(name) },
  };
  expect(await cliSleepers({ settings: { name: 'lab' } }, project, plan).clean([0])).toBe(1);
  expect([...names]).toEqual([`${own}-copy`, `debug-${own}`]);
});
