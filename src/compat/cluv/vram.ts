import { usageError } from '../../errors.ts';
import { type SbatchOption, sbatch } from '../../index.ts';
import type { Entry } from './job-table.ts';
import { askInHome } from './login-shell.ts';
import type { Project } from './project.ts';

/** The least that each model is sold with, for a type whose name and node say nothing of its memory. */
const MODELS_BY_GB = {
  12: 'p100',
  16: 'p100l t4 v100',
  24: 'a5000',
  32: 'v100l',
  40: 'a100',
  48: 'a6000 l40s rtx8000',
  80: 'a100l h100',
  128: 'mi300a',
  141: 'h200',
  180: 'b200',
};
const LIST_TYPES = `types=$(sinfo -h -o '@node %G %f') && printf '%s\\n' "$types" | sort -u`;
const GPU_REQUEST = /(?<=^|,)((?:gres[:/])?gpu(?::|(?=,|$)))(?:([^:,]+):)?(\d*)(?=,|$)/;

/** In GB. */
export function readVram(text: string): number {
  const [, amount, unit = 'g'] = /^\s*(\d*\.?\d+)\s*(?:([kmgt])(?:i?b)?)?\s*$/i.exec(text) ?? [];
  if (Number(amount) > 0) return Number(amount) * 1024 ** ('kmgt'.indexOf(unit.toLowerCase()) - 2);
  throw usageError(`--vram=${text} is not an amount of memory.`, 'Write it like --vram=10GB.');
}

/** Gives each target of a job on one GPU a twin for every type that is large enough, MIG slices included. */
export async function forVram(project: Project, entry: Entry, leastGb: number, mayPrompt: boolean): Promise<Entry> {
  const { cluster, script } = entry;
  const sizes = sizesIn((await askInHome(project, cluster.name, LIST_TYPES, { mayPrompt })).reply('node'));
  const isGpus = (option: SbatchOption): boolean => sbatch.resourceOf(option) === 'gpus';
  const targets = entry.targets.flatMap((target) => {
    const { name, value = '' } = [...script.directives, ...target.flags].findLast(isGpus) ?? {
      name: 'gpus',
      value: '1',
    };
    const form = name === 'gres' ? GPU_REQUEST : /^()(?:([^:,]+):)?(\d+)$/;
    const [, , model, count] = form.exec(value) ?? [];
    const types = [...sizes].filter(([type, gb]) => gb >= leastGb && (!model || modelOf(type) === modelOf(model)));
    const why = !['', '1'].includes(count ?? 'several')
      ? 'the job has several GPUs'
      : !types.length && 'no GPU there fits';
    if (why) {
      project.warn(`--vram has no effect on ${target.name}, as ${why}.`);
      return target;
    }
    const others = target.flags.filter((flag) => flag.name !== name);
    const gpus = (type: string) => value.replace(form, () => `${name === 'gres' ? 'gpu:' : ''}${type}:1`);
    return types.map(([type]) => ({ ...target, flags: [...others, { name, value: gpus(type) }] }));
  });
  return { ...entry, targets };
}

/** Each type's memory in GB, from lines of a node's resources and features. Where nodes differ, the least counts. */
function sizesIn(nodes: string[]): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const [resources = '', features = ''] of nodes.map((node) => node.split(' '))) {
    for (const [, type = ''] of resources.matchAll(/\bgpu:([^:,(]+):\d/g)) {
      const named = /\dg\.(\d+)gb/i.exec(type) ?? /(\d+)gb/i.exec(`${type} ${features}`);
      const usual = Object.entries(MODELS_BY_GB).find(([, models]) => models.split(' ').includes(modelOf(type)));
      sizes.set(type, Math.min(Number(named?.[1] ?? usual?.[0] ?? 0), sizes.get(type) ?? Infinity));
    }
  }
  return sizes;
}

function modelOf(type: string): string {
  return /[a-z]+\d+[a-z]*/.exec(type.toLowerCase())?.[0] ?? type.toLowerCase();
}
