import type { Layer } from '../layers.ts';
import type { SbatchOption } from './options.ts';

/** The sbatch options that ask for the same thing as a job key. `--gres` depends on its value. */
const OPTIONS_BY_KEY = {
  gpus: ['gpus', 'gpus-per-node', 'gpus-per-socket', 'gpus-per-task'],
  memory: ['mem', 'mem-per-cpu', 'mem-per-gpu'],
  cpus: ['cpus-per-task', 'cpus-per-gpu'],
  nodes: ['nodes'],
  queue: ['partition'],
  account: ['account'],
  time: ['time'],
} satisfies Partial<Record<keyof Layer, string[]>>;

type Resource = keyof typeof OPTIONS_BY_KEY;

const RESOURCES = Object.keys(OPTIONS_BY_KEY) as Resource[];

/**
 * A resource can be asked for by a job key or by an sbatch option, and Slurm refuses some mixtures, such as `--mem`
 * with `--mem-per-cpu`. So each layer loses whatever a later one asks for, in either spelling.
 */
export function withoutOverridden(layers: Layer[]): Layer[] {
  return layers.map((layer, index) => {
    const later = layers.slice(index + 1);
    const laterOptions = later.flatMap(({ sbatch }) => sbatch?.value ?? []);
    const overridden = RESOURCES.filter(
      (key) => later.some((other) => other[key]) || laterOptions.some((option) => resourceOf(option) === key),
    );
    const kept = { ...layer };
    for (const key of overridden) delete kept[key];
    if (layer.sbatch) {
      const value = layer.sbatch.value
        .filter((option) => !laterOptions.some(({ name }) => name === option.name))
        .flatMap((option) => (overridden.some((key) => key === resourceOf(option)) ? remainderOf(option) : option));
      kept.sbatch = { ...layer.sbatch, value };
    }
    return kept;
  });
}

export function resourceOf({ name, value = '' }: SbatchOption): Resource | undefined {
  if (name === 'gres') return value.split(',').some(isGpu) ? 'gpus' : undefined;
  return RESOURCES.find((key) => OPTIONS_BY_KEY[key].includes(name));
}

/** `--gres` may ask for other things beside GPUs, such as local disk. */
function remainderOf({ name, value = '' }: SbatchOption): SbatchOption[] {
  const others = name === 'gres' ? value.split(',').filter((part) => !isGpu(part)) : [];
  return others.length > 0 ? [{ name, value: others.join(',') }] : [];
}

function isGpu(gres: string): boolean {
  return /^(gres[:/])?gpu(:|$)/i.test(gres);
}
