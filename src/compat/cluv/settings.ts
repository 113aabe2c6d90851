import { dirname, relative } from 'node:path';
import { usageError } from '../../errors.ts';
import { readTomlFile } from '../../system/toml-file.ts';
import type { Input } from '../../text/input.ts';
import { anyText, refuseUnknownKeys, text, unknownKey, variableName } from '../../text/readers.ts';
import { cluvTableOf, repositoryOf, workspaceOf } from './pyproject.ts';

/** Keys that stand in `[tool.cluv]` or in a cluster's table, which wins. `job_script` is the oldest files' spelling. */
const SHARED_KEYS = [
  'env',
  'sbatch_args',
  'results_path',
  'datasets_path',
  'job_script_path',
  'job_script',
  'project_dir',
];
const TOP_KEYS = [...SHARED_KEYS, 'clusters', 'slurm', 'results_symlink', 'data_source', 'local'];
const CLUSTER_KEYS = [...SHARED_KEYS, 'container'];
const CONTAINER_KEYS = ['deploy_path', 'base_image', 'extra_apt', 'extra_pip_args', 'extra'];

/** Values stay `Input`s where a later message has to point at their line. */
export interface ClusterSettings {
  name: string;
  env: Map<string, Input>;
  /** One table of sbatch flags for each allocation. There is at least one. */
  allocations: Map<string, Input>[];
  resultsPath?: string;
  datasetsPath?: string;
  script?: string;
  projectDir?: string;
  /** The container's `deploy_path`. */
  imageFolder?: string;
}

export interface Settings {
  file: string;
  folder: string;
  /** The top of the git repository, or else `folder`. The next two are paths from there, and empty for the top itself. */
  repository: string;
  prefix: string;
  /** Where uv keeps the `.venv`. */
  workspace: string;
  isWorkspace: boolean;
  /** From `folder`, the member of its workspace that the command is for, if that has no settings of its own. */
  member: string;
  /** What holds on this machine, and on a cluster that has no table. */
  common: ClusterSettings;
  clusters: Map<string, ClusterSettings>;
  resultsLink: string;
  dataSource?: { cluster?: string; path: string };
  localEnv: Map<string, string>;
  /** Whether there is a `[project]` for uv to install, and whether its version is worked out at build time. */
  isPackage: boolean;
  hasDynamicVersion: boolean;
}

/** Whether the settings are for a cluv from before it chose the log's file, and put `cluv-` before any `--job-name`. */
export function isEarlyForm({ resultsPath, imageFolder }: ClusterSettings): boolean {
  return !resultsPath || !/^[/~$]/.test(resultsPath) || imageFolder !== undefined;
}

/** Reads `[tool.cluv]` of any generation. `nearest` is the file of the project that the command is for. */
export function readSettings(file: string, env: NodeJS.ProcessEnv, nearest = file): Settings {
  const document = readTomlFile(file, env);
  const top = cluvTableOf(document)?.entries();
  if (!top) throw usageError(`${file} has no [tool.cluv] table.`, 'Add one, or use sortie itself: sortie init HOST.');
  refuseUnknownKeys(top, TOP_KEYS);
  const local = entriesOf(top.get('local'));
  refuseUnknownKeys(local, ['env']);
  const common = overlay({ name: '', env: variablesOf(entriesOf(top.get('slurm'))), allocations: [new Map()] }, top);
  const project = document.entries().get('project');
  const dynamic = entriesOf(project).get('dynamic')?.value;
  const [, cluster, path] = /^(?:([^/:]+):)?(.+)$/s.exec(textOf(top.get('data_source')) ?? '') ?? [];
  const folder = dirname(file);
  const repository = repositoryOf(folder) ?? folder;
  const workspace = workspaceOf(folder, env);
  return {
    file,
    folder,
    repository,
    prefix: relative(repository, folder),
    workspace: relative(repository, workspace ?? folder),
    isWorkspace: workspace !== undefined,
    member: relative(folder, dirname(nearest)),
    common,
    clusters: readClusters(top.get('clusters'), common),
    resultsLink: textOf(top.get('results_symlink')) ?? 'logs',
    dataSource: path ? { cluster, path } : undefined,
    localEnv: new Map(
      [...variablesOf(entriesOf(local.get('env')))].map(([name, input]) => [name, spelledValue(input)]),
    ),
    isPackage: project !== undefined || workspace !== undefined,
    hasDynamicVersion: Array.isArray(dynamic) && dynamic.includes('version'),
  };
}

/** A variable's value. A boolean is spelled as cluv's Python spells it. */
export function spelledValue(input: Input): string {
  return input.value === true ? 'True' : input.value === false ? 'False' : anyText(input);
}

function readClusters(input: Input | undefined, common: ClusterSettings): Settings['clusters'] {
  if (Array.isArray(input?.value))
    return new Map(
      input
        .items()
        .map(text)
        .map((name) => [name, { ...common, name }]),
    );
  return new Map([...entriesOf(input)].map(([name, table]) => [name, readCluster(table, { ...common, name })]));
}

function readCluster(table: Input, inherited: ClusterSettings): ClusterSettings {
  const entries = table.entries();
  // The oldest files have variables straight in the table. Any other stray key is a slip.
  const loose = new Map([...entries].filter(([key]) => !CLUSTER_KEYS.includes(key)));
  for (const [key, input] of loose) if (!/^[A-Z_]\w*$|_proxy$/.test(key)) throw unknownKey(key, input, CLUSTER_KEYS);
  const env = new Map([...inherited.env, ...variablesOf(loose)]);
  const container = entries.get('container');
  return { ...overlay({ ...inherited, env }, entries), imageFolder: container && imageFolderOf(container) };
}

function overlay(below: ClusterSettings, entries: Map<string, Input>): ClusterSettings {
  const tables = entries.get('sbatch_args')?.items() ?? [];
  const allocations = below.allocations.flatMap((flags) =>
    tables.map((table) => new Map([...flags, ...table.entries()])),
  );
  return {
    name: below.name,
    env: new Map([...below.env, ...variablesOf(entriesOf(entries.get('env')))]),
    allocations: allocations.length ? allocations : below.allocations,
    resultsPath: textOf(entries.get('results_path')) ?? below.resultsPath,
    datasetsPath: textOf(entries.get('datasets_path')) ?? below.datasetsPath,
    script: textOf(entries.get('job_script_path') ?? entries.get('job_script')) ?? below.script,
    projectDir: textOf(entries.get('project_dir')) ?? below.projectDir,
  };
}

function imageFolderOf(container: Input): string {
  refuseUnknownKeys(container.entries(), CONTAINER_KEYS);
  const folder = textOf(container.entries().get('deploy_path'));
  if (folder && /^[/~$]/.test(folder)) return folder.replace(/\/+$/, '');
  throw container.refuse('This needs an absolute deploy_path.', 'Write deploy_path = "/project/me/images".');
}

function variablesOf(entries: Map<string, Input>): Map<string, Input> {
  for (const [name, input] of entries) {
    input.blame(() => variableName(name));
    spelledValue(input);
  }
  return entries;
}

function entriesOf(input: Input | undefined): Map<string, Input> {
  return input?.entries() ?? new Map();
}

/** To cluv, an empty text is the same as none. */
function textOf(input: Input | undefined): string | undefined {
  return input && input.value !== '' ? text(input) : undefined;
}
