import { usageError } from '../../errors.ts';
import { shortHash } from '../../model/id.ts';
import type { Watcher } from '../../model/progress.ts';
import type { Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import { expandingWord, variablesIn } from '../../text/shell-words.ts';
import { compact } from '../../transport/shell.ts';
import { BUILD_ONCE, runBuild } from '../folder/build.ts';
import { askRoot, expandedAssignment, rootScript } from '../folder/root.ts';
import functions from './container.sh?raw';
import convert from './convert.sh?raw';
import type { Batch, BatchCluster } from './dialect.ts';
import hold from './hold-image.sh?raw';

/** After `locateLines`. A link stands for a file of the user's, and is not a converted image. */
const USE_HELD = `if [ -e "$held" ]; then image_file=$(readlink "$held") || image_file=$held; fi\n`;

export interface ImageScripts {
  /** Defines `container_program` and `container_binds`. */
  functions: string;
  /** Runs on the login node before the job's folder is made, and sets `$image_file` if the image is a file. */
  locate: string;
}

export function imageScripts(cluster: BatchCluster, { id, spec, shard }: Submission, image: string): ImageScripts {
  const located = locateLines(cluster, shard?.id ?? id, image);
  return {
    functions: `${compact(functions)}job_binds() {\n${bindLines(spec).join('\n')}\n:\n}\n`,
    // The login's functions call programs of the host.
    locate: `need_variables ${(spec.binds ?? []).flatMap(variablesIn).join(' ')}\nunset SORTIE_FUNCTIONS\n${located && located + USE_HELD}`,
  };
}

/** Makes a .sif file of an image in a registry, once for each version, on the login node: compute nodes are often offline. */
export async function convertImage(
  { cluster, root }: Batch,
  { id: own, spec, shard }: Submission,
  watcher: Watcher,
): Promise<void> {
  const { image } = spec;
  if (!image || isPath(image) || cluster.container === 'pyxis') return;
  const address = addressOf(image);
  // A sweep's shards all get the image that was held for the whole.
  const id = shard?.id ?? own;
  const script =
    rootScript(root, undefined, { id, address, image_key: shortHash(address), container: cluster.container }) +
    compact(functions) +
    BUILD_ONCE +
    compact(convert);
  await runBuild(root, script, `Converting ${address} on ${cluster.name}. Later jobs use the result.`, watcher);
}

/** Keeps the image as it is now for a job that the client holds, as its tag or link may move meanwhile. */
export async function holdImage(batch: Batch, job: Submission, watcher: Watcher): Promise<void> {
  const located = job.spec.image && locateLines(batch.cluster, job.id, job.spec.image);
  if (!located) return;
  await convertImage(batch, job, watcher);
  await askRoot(batch.root, rootScript(batch.root, undefined, {}) + located + compact(hold), watcher.signal);
}

/** Sets `$image_file`, and `$held` to where `holdImage` keeps it. Nothing, if Pyxis fetches the image itself. */
function locateLines({ container, name }: BatchCluster, id: string, image: string): string {
  if (/^[^/~$][^:]*\.(sif|sqsh|simg)$/.test(image)) {
    throw usageError(
      `${JSON.stringify(image)} is relative, and ${name} has no current folder.`,
      'Start it with /, ~/ or a variable such as $SCRATCH.',
    );
  }
  if (container === 'pyxis' && !isPath(image)) return '';
  const folder = `$root/images/${shortHash(addressOf(image))}`;
  const file = isPath(image) ? expandedAssignment('image_file', image) : `image_file=${folder}/ready\n`;
  return `open_root\nheld=${folder}/held-${id}\n${file}`;
}

/** What `links` and `paths` name must be visible inside too. Each is in a subshell, as its variable may be unset. */
function bindLines({ binds = [], links, paths }: JobSpec): string[] {
  const named = binds.map((entry) => {
    const [source = '', ...rest] = entry.split(':');
    return `(bind ${expandingWord(source)} ${rest.length ? expandingWord(`:${rest.join(':')}`) : ''})`;
  });
  return [
    ...named,
    ...[...Object.values(links), ...Object.values(paths)].map((path) => `(bind_if_there ${expandingWord(path)})`),
  ];
}

export function isPath(image: string): boolean {
  return /^[/~$]/.test(image);
}

/** A bare name means what it means on Kubernetes. */
function addressOf(image: string): string {
  return /^([a-z-]+:\/\/|(docker|oci)-archive:)/.test(image) ? image : `docker://${image}`;
}
