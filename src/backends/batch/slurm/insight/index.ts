import type { SlurmCluster } from '../../../../model/cluster.ts';
import { arrayName, ownNameOf } from '../../../../model/native-name.ts';
import type { Run } from '../../../../model/run.ts';
import { positionOf } from '../../../../model/sweep.ts';
import { sweepIdOf } from '../../../../model/tasks.ts';
import { assignments } from '../../../../text/shell-words.ts';
import { compact, type Section, sectionNamed } from '../../../../transport/shell.ts';
import type { Finding } from '../../../backend.ts';
import type { Root } from '../../../folder/root.ts';
import type { Dialect } from '../../dialect.ts';
import { askSlurm, siteOption } from '../commands.ts';
import functions from './ask.sh?raw';
import { readCapacity } from './capacity.ts';
import { readDiagnosis } from './diagnosis.ts';
import { NODE_FIELDS } from './layout.ts';
import { LINE_FIELDS, OWN_FIELDS } from './line.ts';

export function slurmInsight(cluster: SlurmCluster, root: Root): Dialect['insight'] {
  const fields = { node_fields: NODE_FIELDS, own_fields: OWN_FIELDS, line_fields: LINE_FIELDS };
  const ask = (calls: string, signal: AbortSignal | undefined): Promise<Section[]> =>
    askSlurm(root, assignments(fields) + compact(functions) + calls, signal);
  return {
    check: async (signal) => readFindings(await ask('ask_health', signal)),
    capacity: async (signal) => readCapacity(await ask('ask_layout\nask_load', signal)),
    async diagnose(job, signal) {
      if (job.status.state === 'starting') return { outlook: 'yes', facts: [], advice: [] };
      const site = siteOption(job);
      const line =
        job.status.state === 'queued' ? `${assignments({ own_filter: filterFor(job) })}ask_line ${site}` : '';
      return readDiagnosis(cluster, job, await ask(`ask_layout ${site}\n${line}`, signal));
    },
  };
}

/** squeue's option for a job, or for the arrays that hold a sweep or a task. */
function filterFor({ id, spec, task, placement }: Run): string {
  const position = task === undefined ? undefined : positionOf(spec, task);
  const arrays = placement?.arrays?.filter(
    ({ first, last }) => position === undefined || (first <= position && position <= last),
  );
  const names = arrays?.slice(0, 100).map((array) => arrayName(sweepIdOf(id), array)) ?? [];
  if (!names.length && ownNameOf(spec)) return `--jobs=${placement?.nativeId.split('_')[0]}`;
  return `--name=${names.join(',') || sweepIdOf(id)}`;
}

function readFindings(reply: Section[]): Finding[] {
  const textOf = (name: string): string => sectionNamed(reply, name)?.text.trim() ?? '';
  if (sectionNamed(reply, 'down')) {
    const message = `The controller does not answer: ${textOf('partitions')}`;
    return [{ subject: 'slurm', level: 'error', message, hint: 'Try again later, or ask the administrators.' }];
  }
  const accounting = /slurmdbd/.test(textOf('accounting')) ? 'with' : 'without';
  return [
    { subject: 'slurm', level: 'ok', message: `${textOf('version')}, ${accounting} accounting` },
    { subject: 'queues', level: 'ok', message: [...new Set(textOf('partitions').split('\n'))].join(', ') },
    { subject: 'gpus', level: 'ok', message: gpusPerNode(textOf('gres')) || 'none' },
  ];
}

/** Such as `a100:4 a node`, from sinfo's `%G` column. */
function gpusPerNode(gres: string): string {
  const kinds = [...new Set([...gres.matchAll(/\bgpu:([^,\s(]+)/g)].map(([, kind]) => kind))];
  return kinds.length ? `${kinds.join(', ')} a node` : '';
}
