import { type Carried, type CarriedSpec, type Storage, WHOLE_ID } from '../../model/carried.ts';

/** The JSON Schema of a carried record. What it does not list is dropped, and the compiler asks for each new key. */

type Rule = Record<string, unknown>;

const text = { type: 'string' };
const flag = { type: 'boolean' };
const amount = { type: 'number', minimum: 0 };
const count = { type: 'integer', minimum: 0 };
const matching = (pattern: string): Rule => ({ type: 'string', pattern: `^(${pattern})$` });
const listOf = (items: Rule): Rule => ({ type: 'array', items });
const tableOf = (values: Rule, keys: Rule = text): Rule => ({
  type: 'object',
  additionalProperties: values,
  propertyNames: keys,
});
const fields = (properties: Record<string, Rule>, ...required: string[]): Rule => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});

const texts = listOf(text);
const label = matching('\\P{Cc}+');
const id = matching(WHOLE_ID);
const idOrTask = matching(`${WHOLE_ID}(\\.\\d+)?`);
const variable = matching('[A-Za-z_]\\w*');
const ranges = matching('[\\d,:-]+');
const time = matching('\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z');
const absolute = matching('/[^\\0]*');
const relative = { ...matching('([^/\\0][^\\0]*)?'), not: { pattern: '(^|/)\\.\\.(/|$)' } };
const port = { ...count, maximum: 65_535 };

const command = {
  type: 'object',
  required: ['kind'],
  discriminator: { propertyName: 'kind' },
  oneOf: [
    fields({ kind: { const: 'argv' }, argv: texts }, 'argv'),
    fields({ kind: { const: 'shell' }, line: text }, 'line'),
    fields(
      {
        kind: { const: 'script' },
        ...{ file: text, text, isTemplate: flag, interpreter: texts, args: texts, path: text, jobName: text },
        ...{ directives: texts, components: listOf(texts), chdir: text, prolog: text },
        ...{ input: text, output: text, error: text, openMode: { enum: ['append', 'truncate'] } },
        declared: fields({ queue: text, account: text, timeSeconds: amount, jobName: text }),
      },
      ...['file', 'text', 'interpreter', 'args', 'directives'],
    ),
  ],
};

const spec: Record<keyof CarriedSpec, Rule> = {
  name: label,
  nativeName: label,
  command,
  subfolder: relative,
  gpus: fields({ type: text, count: amount }, 'count'),
  nodes: { ...count, maximum: 100_000 },
  perGpu: flag,
  tasksPerNode: count,
  startsSteps: flag,
  cpus: amount,
  memoryBytes: amount,
  timeSeconds: amount,
  queue: text,
  account: text,
  image: text,
  binds: texts,
  containerOptions: texts,
  interactive: flag,
  ports: listOf(fields({ local: port, remote: port }, 'local', 'remote')),
  secretsFrom: listOf(matching('[a-z0-9][a-z0-9.-]*')),
  priority: text,
  retries: count,
  requeue: fields(
    { mostAttempts: count, warnSignal: matching('\\w+'), warnSeconds: amount },
    ...['mostAttempts', 'warnSignal', 'warnSeconds'],
  ),
  after: listOf(fields({ job: text, isAnyEnd: flag }, 'job')),
  from: text,
  forEach: text,
  resumes: text,
  needs: tableOf(id, label),
  checkpoint: texts,
  params: fields({ json: text, changed: listOf(fields({ key: text, from: text, to: text }, 'key', 'to')) }, 'json'),
  sweep: fields(
    {
      axes: listOf(fields({ keys: texts, rows: { ...listOf(texts), minItems: 1 } }, 'keys', 'rows')),
      only: ranges,
      maxParallel: count,
      taskFolder: { enum: ['node', 'shared'] },
      array: fields({ ids: ranges, only: ranges }, 'ids'),
    },
    'axes',
  ),
  gateSeconds: amount,
  // It only ever becomes part of a pod's manifest, which the cluster checks.
  pod: { type: 'object' },
  sbatch: texts,
  env: tableOf(text, variable),
  paths: tableOf(text, variable),
  links: tableOf(text, relative),
  secretNames: listOf(variable),
  setup: text,
  prepare: fields({ run: text, files: listOf(relative) }, 'run', 'files'),
  sync: { enum: ['snapshot', 'git', 'none'] },
  workdir: text,
  outputs: texts,
  outputDir: absolute,
  uploadIgnored: flag,
  requireClean: flag,
  limits: fields(
    { uploadBytes: amount, uploadFiles: amount, pullBytes: amount },
    ...['uploadBytes', 'uploadFiles', 'pullBytes'],
  ),
};

const objectName = matching('[a-z0-9][a-z0-9.-]*');
const storage: Record<keyof Storage, Rule> = {
  workspace: objectName,
  workspacePath: absolute,
  root: absolute,
  rootAccess: { enum: ['owner', 'group', 'all'] },
  autoWorkspace: fields({ bytes: amount, storageClass: text, isShareable: flag, isSettled: flag }),
  lacksStorage: text,
  holdSeconds: amount,
  queues: tableOf(text),
  gpuSelectors: tableOf(tableOf(text)),
  gpuResource: text,
};

const record: Record<keyof Carried, Rule> = {
  format: count,
  id,
  project: absolute,
  submittedAt: time,
  cluster: fields(
    {
      type: matching('[a-z]+'),
      name: label,
      storage: fields(storage, 'workspacePath', 'root', 'holdSeconds', 'queues', 'gpuSelectors', 'gpuResource'),
      route: { enum: ['cli', 'api'] },
    },
    ...['type', 'name'],
  ),
  spec: fields(
    spec,
    ...['name', 'command', 'subfolder', 'sbatch', 'env', 'paths', 'links', 'secretNames', 'sync', 'outputs', 'limits'],
  ),
  snapshot: fields(
    {
      packs: listOf(fields({ name: matching('[0-9a-f]{64}\\.(tar|tgz|del)'), bytes: count }, 'name', 'bytes')),
      ...{ files: count, bytes: count, isEdited: flag },
      leftBehind: listOf(
        fields({ path: text, reason: { enum: ['git', 'sortieignore', 'credential'] } }, 'path', 'reason'),
      ),
    },
    ...['packs', 'files', 'bytes'],
  ),
  git: fields({ commit: matching('[0-9a-f]{40,64}'), prefix: relative }, 'commit', 'prefix'),
  prepareDigests: texts,
  owner: text,
  entrant: fields(
    { id, submittedAt: time, claim: matching('[a-z0-9.-]+'), moves: flag, after: count },
    'id',
    'submittedAt',
  ),
  after: listOf(
    fields(
      {
        ...{ id: idOrTask, project: absolute, submittedAt: time, task: count, isAnyEnd: flag },
        ...{ nativeIds: listOf(matching('[\\w.-]+')), taskCount: count, taskIds: ranges },
      },
      ...['id', 'project', 'submittedAt'],
    ),
  ),
  from: fields({ id: idOrTask, prefix: relative }, 'id'),
  handoffs: listOf(
    fields(
      {
        ...{ id: idOrTask, project: absolute, submittedAt: time, task: count },
        ...{ into: variable, globs: texts, isPerTask: flag, continues: flag },
        inPlace: fields({ prefix: relative, tasks: ranges }),
      },
      ...['id', 'project', 'submittedAt', 'into'],
    ),
  ),
  shard: fields({ id, submittedAt: time, only: ranges }, 'id', 'submittedAt'),
};

export const CARRIED_SCHEMA = fields(record, 'format', 'id', 'project', 'submittedAt', 'cluster', 'spec');
