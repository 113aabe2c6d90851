import { ownNameOf } from '../../../model/native-name.ts';
import type { Run } from '../../../model/run.ts';
import { sweepIdOf } from '../../../model/tasks.ts';
import { compact } from '../../../transport/shell.ts';
import { type Root, rootlessScript } from '../../folder/root.ts';
import { arrayName } from '../arrays.ts';
import { FIND_SLURM, siteOption } from '../scripts.ts';
import ask from './ask.sh?raw';
import { NODE_FIELDS } from './layout.ts';
import { LINE_FIELDS, OWN_FIELDS } from './line.ts';

export function capacityScript(root: Root): string {
  return `${preamble(root, {})}ask_layout\nask_load\n`;
}

export function diagnosisScript(root: Root, job: Run): string {
  const { id, spec, task, placement, status } = job;
  const site = siteOption(job);
  const arrays = placement?.arrays?.filter(({ first, last }) => task === undefined || (first <= task && task <= last));
  const names = arrays?.slice(0, 100).map((array) => arrayName(sweepIdOf(id), array));
  const variables = {
    own_filter:
      !names?.length && ownNameOf(spec)
        ? `--jobs=${placement?.nativeId.split('_')[0]}`
        : `--name=${names?.join(',') || sweepIdOf(id)}`,
    own_fields: OWN_FIELDS,
    line_fields: LINE_FIELDS,
  };
  return `${preamble(root, variables)}ask_layout ${site}\n${status.state === 'queued' ? `ask_line ${site}\n` : ''}`;
}

function preamble(root: Root, variables: Record<string, string>): string {
  return rootlessScript(root, { node_fields: NODE_FIELDS, ...variables }) + FIND_SLURM + compact(ask);
}
