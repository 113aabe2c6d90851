import type { Run } from '../../../model/run.ts';
import { quote } from '../../../text/shell-words.ts';
import { compact, type Section } from '../../../transport/shell.ts';
import { askRoot, type Root, rootlessScript } from '../../folder/root.ts';
import slurm from './slurm.sh?raw';

export const FIND_SLURM = compact(slurm);

/** For a question that has no use for the root. */
export function askSlurm(root: Root, script: string, signal?: AbortSignal): Promise<Section[]> {
  return askRoot(root, rootlessScript(root) + FIND_SLURM + script, signal);
}

export function siteOption({ placement }: Run): string {
  return placement?.site ? `--clusters=${quote(placement.site)} ` : '';
}
