import { usageError } from '../../errors.ts';
import type { SlurmCluster } from '../../model/cluster.ts';
import { shortHash } from '../../model/id.ts';
import type { Watcher } from '../../model/progress.ts';
import type { Submission } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import { expandingWord, quote, quoteAll, variablesIn } from '../../text/shell-words.ts';
import { ask, compact } from '../../transport/shell.ts';
import { BUILD_ONCE, runBuild } from '../folder/build.ts';
import { expandedAssignment, type Root, rootScript } from '../folder/root.ts';
import functions from './container.sh?raw';
import convert from './convert.sh?raw';
import hold from './hold-image.sh?raw';

/** After `locateLines`. A link stands for a file of the user's, and is not a converted image. */
const USE_HELD = `if [ -e "$held" ]; then image_file=$(readlink "$held") || image_file=$held; fi\n`;

/** How a job's command gets into its image. All words are shell text that needs `$dir` and `functions`. */
export interface Container {
  /** For Pyxis: srun's options. */
  srunOptions: string;
  /** For Apptainer: what goes before the command, with the node's GPUs and, on a login node, without. */
  wrapper: string;
  loginWrapper: string;
  functions: string;
  /** Runs on the login node before the job's folder is made, and sets `$image_file` if the image is a file. */
  locate: string;
}

export function planContainer(cluster: SlurmCluster, job: Submission): Container | undefined {
  const { spec } = job;
  const { image, binds = [], containerOptions = [] } = spec;
  if (!image) return undefined;
  const located = locateLines(cluster, job.id, image);
  const common = {
    functions: `${compact(functions)}job_binds() {\n${bindLines(spec).join('\n')}\n:\n}\n`,
    // The login's functions call programs of the host.
    locate: `need_variables ${binds.flatMap(variablesIn).join(' ')}\nunset SORTIE_FUNCTIONS\n${located && located + USE_HELD}`,
  };
  if (cluster.container === 'pyxis') {
    if (spec.prepare)
      throw usageError(
        'prepare runs on the login node, where Pyxis cannot start an image.',
        'Build the environment into the image.',
      );
    // A container with a name would stay on each node after the job.
    const options = [
      `--container-image=${isPath(image) ? '"$dir/image"' : quote(pyxisAddress(image))}`,
      '--container-mounts="$(container_binds)"',
      '--container-workdir="$dir"',
      quoteAll(containerOptions),
    ];
    return { ...common, srunOptions: options.join(' ').trim(), wrapper: '', loginWrapper: '' };
  }
  const wrapper = (gpuOptions: string[]): string =>
    `${cluster.container ?? '"$(container_program)"'} ${quoteAll(['--quiet', 'exec', ...gpuOptions, ...containerOptions])} --bind "$(container_binds)" --pwd "$dir" "$dir/image"`;
  const asksForGpus =
    spec.gpus ||
    [...spec.sbatch, ...(spec.command.kind === 'script' ? spec.command.directives : [])].some((word) =>
      /^--(gpus|gres=.*gpu)/.test(word),
    );
  return {
    ...common,
    srunOptions: '',
    wrapper: wrapper(asksForGpus ? [`--${cluster.containerGpus ?? 'nv'}`] : []),
    loginWrapper: wrapper([]),
  };
}

/** Makes a .sif file of an image in a registry, once for each version, on the login node: compute nodes are often offline. */
export async function convertImage(
  cluster: SlurmCluster,
  root: Root,
  { id, spec: { image } }: Submission,
  watcher: Watcher,
): Promise<void> {
  if (!image || isPath(image) || cluster.container === 'pyxis') return;
  const address = addressOf(image);
  const script =
    rootScript(root, undefined, { id, address, image_key: shortHash(address), container: cluster.container }) +
    compact(functions) +
    BUILD_ONCE +
    compact(convert);
  await runBuild(root, script, `Converting ${address} on ${cluster.name}. Later jobs use the result.`, watcher);
}

/** Keeps the image as it is now for a job that the client holds, as its tag or link may move meanwhile. */
export async function holdImage(cluster: SlurmCluster, root: Root, job: Submission, watcher: Watcher): Promise<void> {
  const located = job.spec.image && locateLines(cluster, job.id, job.spec.image);
  if (!located) return;
  await convertImage(cluster, root, job, watcher);
  const script = rootScript(root, undefined, {}) + located + compact(hold);
  await ask(await root.shell(), { script, signal: watcher.signal });
}

/** Sets `$image_file`, and `$held` to where `holdImage` keeps it. Nothing, if Pyxis fetches the image itself. */
function locateLines({ container, name }: SlurmCluster, id: string, image: string): string {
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

function isPath(image: string): boolean {
  return /^[/~$]/.test(image);
}

/** A bare name means what it means on Kubernetes. */
function addressOf(image: string): string {
  return /^([a-z-]+:\/\/|(docker|oci)-archive:)/.test(image) ? image : `docker://${image}`;
}

/** Pyxis puts `#` after the registry, which as in Docker is a first part that has a dot or a port. */
function pyxisAddress(image: string): string {
  const name = image.replace(/^docker:\/\//, '');
  return name.includes('#') ? name : name.replace(/^([^/]*[.:][^/]*|localhost)\//, '$1#');
}
