import { join, posix, relative, resolve } from 'node:path';
import { usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { JobSpec, Prepare, SyncMode } from '../model/spec.ts';
import { isFile } from '../system/local-paths.ts';
import type { Input } from '../text/input.ts';
import { leadsOut } from '../text/paths.ts';
import { literalTemplate } from '../text/shell-words.ts';
import { type Layer, latest } from './layers.ts';
import type { Places } from './places.ts';

const ENVIRONMENT_FILES = [
  'uv.lock',
  'pyproject.toml',
  'requirements.txt',
  'poetry.lock',
  'pdm.lock',
  'Pipfile.lock',
  'pixi.lock',
  'pixi.toml',
  'environment.yml',
  'environment.yaml',
  '.python-version',
];

export type JobFolder = Pick<JobSpec, 'sync' | 'workdir' | 'links' | 'prepare'>;

/** How the job's folder comes to be. */
export function resolveFolder(layers: Layer[], cluster: Cluster, places: Places): JobFolder {
  const sync = syncMode(layers);
  if (sync !== 'none') return { sync, links: links(layers, cluster), prepare: prepare(layers, places) };

  const ownLinks = layers.map((layer) => layer.links).find((links) => links?.value.size && !links.inherited);
  const ownPrepare = [latest(layers, 'prepare')].find((prepare) => prepare?.value && !prepare.inherited);
  const needsUpload = ownLinks ?? ownPrepare;
  if (needsUpload) {
    throw needsUpload.input.refuse(
      'This needs a folder that sortie makes, and under sync "none" there is none.',
      'Remove it, or use --sync snapshot.',
    );
  }
  const here = cluster.type === 'local' ? literalTemplate(places.cwd) : undefined;
  const workdir = latest(layers, 'workdir')?.value(cluster.type) ?? here;
  if (workdir) return { sync, workdir, links: {} };
  const { input } = latest(layers, 'sync') as { input: Input };
  throw input.refuse(`"none" needs a folder on ${cluster.name} to run in.`, 'Add --workdir DIR, or the key workdir.');
}

/** The same on another cluster, for a job whose files are frozen. It looks at no file. */
export function resolveFrozenFolder(
  layers: Layer[],
  cluster: Cluster,
  old: JobFolder,
): JobFolder & { notes: string[] } {
  const { sync } = old;
  if (sync === 'none') {
    const workdir = latest(layers, 'workdir')?.value(cluster.type);
    if (workdir) return { sync, workdir, links: {}, notes: [] };
    throw usageError(
      `The job uploads nothing, and has no folder on ${cluster.name} to run in.`,
      `Give [clusters.${cluster.name}] a workdir.`,
    );
  }
  const run = latest(layers, 'prepare')?.value?.run;
  // An environment is named by the digests of its files, which were taken at submission or not at all.
  const notes =
    run && !old.prepare ? [`prepare does not run on ${cluster.name}, as the job was submitted without it.`] : [];
  const prepare = run && old.prepare ? { run, files: old.prepare.files } : undefined;
  return { sync, links: links(layers, cluster), prepare, notes };
}

/** The `outputs` globs, relative to the job's folder. They were written relative to its subfolder `start`. */
export function resolveOutputs(outputs: Layer['outputs'], start: string): string[] {
  if (!outputs) return [];
  const literalStart = start.replace(/[*?[{]/g, '[$&]');
  return outputs.value.map((written) => {
    const [, sign = '', glob = ''] = /^(!?)(.*)$/s.exec(written) ?? [];
    const path = posix.join(literalStart, glob).replace(/\/$/, '');
    if (/^(\/|~\/)/.test(glob) || leadsOut(path)) {
      throw outputs.input.refuse(
        `${JSON.stringify(written)} is outside the job's folder.`,
        'Give a relative glob, such as "results/*.json".',
      );
    }
    return sign + (path === '.' ? '**' : path);
  });
}

/** A job's own `workdir` implies `none`, unless a later layer asks for an upload. */
function syncMode(layers: Layer[]): SyncMode {
  const { sync, workdir } = layers.findLast(({ sync, workdir }) => sync || (workdir && !workdir.inherited)) ?? {};
  if (!workdir || workdir.inherited) return sync?.value ?? 'snapshot';
  if (!sync || sync.value === 'none') return 'none';
  throw workdir.input.refuse(`A workdir goes with sync "none", not "${sync.value}".`, 'Leave out one of the two.');
}

function links(layers: Layer[], cluster: Cluster): Record<string, string> {
  const targets = new Map(layers.flatMap((layer) => [...(layer.links?.value ?? [])]));
  for (const name of targets.keys()) {
    const outer = [...targets.keys()].find((other) => name.startsWith(`${other}/`));
    const declared = outer && layers.findLast((layer) => layer.links?.value.has(name))?.links;
    // Making it would write into the outer link's target, which is often a shared dataset.
    if (declared) throw declared.input.refuse(`"${name}" is inside the link "${outer}".`, 'Give it another name.');
  }
  return Object.fromEntries([...targets].map(([name, target]) => [name, target(cluster.type)]));
}

function prepare(layers: Layer[], { project, cwd }: Places): Prepare | undefined {
  const setting = latest(layers, 'prepare');
  if (!setting?.value) return undefined;
  const { run, files } = setting.value;
  if (!files) return { run, files: ENVIRONMENT_FILES.filter((file) => isFile(join(project, file))) };
  // The user's file serves every project, so its names cannot be relative to itself.
  const folder = setting.input.source.folder === cwd ? cwd : project;
  const inProject = (file: string) => {
    const path = relative(project, resolve(folder, file));
    if (!leadsOut(path) && isFile(join(project, path))) return path;
    throw setting.input.refuse(
      `${JSON.stringify(file)} is not a file in the project ${project}.`,
      'List the files that define the environment, such as a lockfile.',
    );
  };
  return { run, files: [...new Set(files.map(inProject))] };
}
