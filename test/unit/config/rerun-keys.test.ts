import { expect, test } from 'vitest';
import { type JobRequest, requireHonoured, resolveJob, resolveRerun } from '../../../src/config/index.ts';
import { KEYS } from '../../../src/config/job-keys.ts';
import { makeProject, refusal, USER_FILE } from './project.ts';

const FILES = {
  [USER_FILE]: `
    [clusters.alpha]\ntype = "slurm"\nqueue = "a"\nenv = { SITE = "alpha" }\nsecrets = "TOKEN"\nenv_file = "~/site.env"
    [clusters.beta]\ntype = "slurm"\nqueue = "b"
    [clusters.runai]\ntype = "runai"\nproject = "p"\nlabels = { team = "x" }\npatch = { a = 1 }\npull_secrets = "one"`,
  '../home/site.env': 'SITE_KEY=1',
  'sortie.toml': '',
  'job.sh': '#!/bin/sh\n#SBATCH -t 5 --qos=low\necho {{lr}}',
  'p.toml': 'lr = 1',
  'q.toml': 'lr = 2',
  'x.env': 'X=1',
  'schema.json': '{}',
};
const EARLIER = { command: ['echo', '{{lr}}'], params: ['p.toml'], gpus: 2, image: 'first', time: '1h' };
const SWEPT = { sweep: ['lr=1,2,3'] };
const POD = { on: 'runai' };

/** A value for each row of the key table, with what the earlier job must have for it to count. */
const CHANGES: Record<keyof typeof KEYS, [value: unknown, earlier?: JobRequest]> = {
  run: [['echo', 'other', '{{lr}}']],
  on: ['alpha/urgent@lab'],
  name: ['other'],
  gpus: ['h100:1'],
  nodes: [2],
  cpus: [3],
  memory: ['3G'],
  time: ['3h'],
  image: ['second'],
  queue: ['other'],
  priority: ['high', POD],
  gpuMemory: ['3G', POD],
  nodePools: ['a,b', POD],
  preemptible: [false, POD],
  account: ['lab'],
  sbatch: [['--qos=high']],
  perGpu: [false, { perGpu: true }],
  tasksPerNode: [3],
  binds: [['/data']],
  containerOptions: [['--x']],
  retries: [2],
  requeue: [false, { requeue: true }],
  maxAttempts: [3, { requeue: true }],
  warnSignal: ['TERM', { requeue: true }],
  warnBefore: ['5m', { requeue: true }],
  checkpoint: [['*.pt']],
  after: [['a']],
  afterAny: [['a']],
  from: ['b', { from: 'a' }],
  needs: [['a']],
  inputs: [['a']],
  fresh: [true],
  params: [['p.toml', 'q.toml']],
  set: [['lr=5']],
  sweep: [['lr=7,8'], SWEPT],
  samples: [2, SWEPT],
  sampleSeed: [5, { sweep: ['lr=uniform(0,1)'], samples: 3 }],
  forEach: ['search'],
  hydra: [true, { command: ['echo'] }],
  maxParallel: [2, SWEPT],
  taskFolder: ['node', SWEPT],
  template: ['job.sh'],
  paramsSchema: ['schema.json'],
  mustExist: [['/data']],
  confirm: [true],
  confirmAbove: [5],
  onPull: ['true'],
  keep: [true, POD],
  env: [{ A: '1', SITE: 'mine', TOKEN: null }],
  envFile: [['x.env']],
  secret: [['OTHER']],
  secrets: [['OTHER']],
  secretFiles: [{ KEY: 'x.env' }],
  secretsFrom: [['stored']],
  paths: [{ DATA: '~/data' }],
  links: [{ data: '/data' }],
  setup: ['module load x'],
  prepare: ['uv sync'],
  interactive: [true],
  port: [[8888]],
  script: ['job.sh'],
  sync: ['git'],
  workdir: ['/work'],
  outputs: [['*.json']],
  outputDir: ['out'],
  uploadIgnored: [true],
  nativeName: ['native'],
  requireClean: [true],
  gateTime: ['5s'],
  key: ['k'],
  maxUpload: ['5G'],
  maxUploadFiles: [5],
  maxPull: ['5G'],
  nodeSelector: [{ a: 'b' }, POD],
  tolerations: [[{ key: 'a', operator: 'Exists' }], POD],
  volumes: [{ '/data': 'claim' }, POD],
  shm: ['1G', POD],
  hostIpc: [true, POD],
  uid: [5, POD],
  gid: [5, POD],
  fsGroup: [5, POD],
  labels: [{ a: 'b' }, POD],
  annotations: [{ a: 'b' }, POD],
  resources: [{ 'rdma/ib': 1 }, POD],
  secretEnv: [{ A: 'stored' }, POD],
  limitMemory: [false, POD],
  pullPolicy: ['Always', POD],
  pullSecrets: [['two'], POD],
  serviceAccount: ['robot', POD],
  privilegeEscalation: [false, POD],
  expose: [[80], POD],
  servicePorts: [[80], POD],
  entrypoint: [true, POD],
  patch: [{ b: 2 }, POD],
};
const NEED_CURRENT_CODE = [
  'prepare',
  'sync',
  'workdir',
  'uploadIgnored',
  'requireClean',
  'maxUpload',
  'maxUploadFiles',
];
const REFUSED = { needs: 'Only a job table', inputs: 'Only a job table', fresh: 'reuses no step' };

const asStored = (value) => JSON.parse(JSON.stringify(value));
const whatRuns = ({ spec, secrets }) =>
  asStored({
    ...spec,
    origin: undefined,
    params: spec.params?.json,
    secretNames: spec.secretNames.toSorted(),
    secrets,
  });

function setUp(field: string) {
  const [value, own] = CHANGES[field];
  const project = makeProject(FILES, { env: { TOKEN: 't', OTHER: 'o' } });
  const earlierSweep = { id: 'search-x', spec: { sweep: { axes: [{ keys: ['seed'], rows: [['1'], ['2']] }] } } };
  const config = { ...project.load(), earlierSweep };
  const first = { on: 'alpha', ...EARLIER, ...own };
  const change = { [field === 'run' ? 'command' : field]: value };
  // A new script does not get the earlier command as its arguments.
  const whole = { ...first, ...(['script', 'template'].includes(field) && { command: undefined }), ...change };
  const { cluster, spec } = asStored(resolveJob(config, first));
  return { config, first, change, whole, earlier: { cluster, spec } };
}

test.each(Object.entries(REFUSED))('%s is refused in a rerun', (field, words) => {
  const { config, earlier, change } = setUp(field);
  expect(refusal(() => resolveRerun(config, earlier, change))).toContain(words);
});

test.each(Object.keys(KEYS).filter((field) => !(field in REFUSED)))(
  '%s means in a rerun what it means in a run, and lasts',
  (field) => {
    const { config, earlier, change, whole } = setUp(field);
    const choices = { currentCode: NEED_CURRENT_CODE.includes(field) };
    if (choices.currentCode) expect(refusal(() => resolveRerun(config, earlier, change))).toContain('--current-code');
    const expected = whatRuns(resolveJob(config, whole));
    expect(expected).not.toEqual(whatRuns(resolveRerun(config, earlier, {})));
    const { after: _after, key: _key, outputDir: _outputDir, ...lasting } = expected;
    if (field === 'paramsSchema') lasting.checks = {};
    // An adopted record has only its spec, and so a random search's points without what they were drawn from.
    const adopted = field === 'sampleSeed' ? [] : [{ ...earlier, spec: { ...earlier.spec, origin: undefined } }];
    for (const record of [earlier, ...adopted]) {
      const again = resolveRerun(config, record, change, choices);
      requireHonoured([again]);
      expect(whatRuns(again)).toEqual(expected);
      expect(whatRuns(resolveRerun(config, asStored(again), {}))).toEqual(lasting);
    }
  },
);
