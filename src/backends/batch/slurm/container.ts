import { usageError } from '../../../errors.ts';
import type { SlurmCluster } from '../../../model/cluster.ts';
import type { Submission } from '../../../model/run.ts';
import { quote, quoteAll } from '../../../text/shell-words.ts';
import { type ImageScripts, imageScripts, isPath } from '../images.ts';
import { ownOptions } from './own-options.ts';

/** How a job's command gets into its image. All words are shell text that needs `$dir` and `functions`. */
export interface Container extends ImageScripts {
  /** For Pyxis: srun's options. */
  srunOptions: string;
  /** For Apptainer: what goes before the command, with the node's GPUs and, on a login node, without. */
  wrapper: string;
  loginWrapper: string;
}

export function planContainer(cluster: SlurmCluster, job: Submission): Container | undefined {
  const { spec } = job;
  const { image, containerOptions = [] } = spec;
  if (!image) return undefined;
  const common = imageScripts(cluster, job, image);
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
  const asksForGpus = spec.gpus || ownOptions(spec).some((word) => /^--(gpus|gres=.*gpu)/.test(word));
  return {
    ...common,
    srunOptions: '',
    wrapper: wrapper(asksForGpus ? [`--${cluster.containerGpus ?? 'nv'}`] : []),
    loginWrapper: wrapper([]),
  };
}

/** Pyxis puts `#` after the registry, which as in Docker is a first part that has a dot or a port. */
function pyxisAddress(image: string): string {
  const name = image.replace(/^docker:\/\//, '');
  return name.includes('#') ? name : name.replace(/^([^/]*[.:][^/]*|localhost)\//, '$1#');
}
