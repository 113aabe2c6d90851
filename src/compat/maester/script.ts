import { join } from 'node:path';
import { type SbatchOption, sbatch } from '../../index.ts';
import { isPresent } from '../../system/local-paths.ts';
import { notTheRoot } from './config-class.ts';
import { renderScript, TEMPLATE } from './template.ts';

/** The job's `slurm.sh`, and what it asks for. */
export interface Script {
  text: string;
  directives: SbatchOption[];
  nodes: number;
  /** Of all nodes. Missing if the directives do not tell. */
  gpus?: number;
}

export function readTemplate(folder: string): string {
  const path = join(folder, TEMPLATE);
  if (!isPresent(path)) throw notTheRoot(folder, TEMPLATE);
  return sbatch.readScript(path, TEMPLATE);
}

export function prepareScript(template: string, fields: Record<string, string>, folder: string): Script {
  const text = renderScript(template, fields);
  // Refuses what a submission would, before any file is written.
  sbatch.checkScript(text, TEMPLATE, folder);
  const directives = sbatch.optionsOfScript(text, TEMPLATE);
  const nodes = Number.parseInt(sbatch.valueIn(directives, 'nodes') ?? '1', 10);
  return { text, directives, nodes, gpus: gpusIn(directives, nodes) };
}

function gpusIn(directives: SbatchOption[], nodes: number): number | undefined {
  const count = (name: string, pattern = /^(?:[^:,]+:)?(\d+)$/): number =>
    Number(pattern.exec(sbatch.valueIn(directives, name) ?? '')?.[1]);
  const perNode =
    count('gpus-per-node') ||
    count('gres', /(?:^|,)gpu:(?:[^:,]+:)?(\d+)(?:,|$)/) ||
    count('gpus-per-task') * count('ntasks-per-node');
  return count('gpus') || perNode * nodes || undefined;
}
