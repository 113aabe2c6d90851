import { type Section, sectionNamed } from '../../transport/shell.ts';
import type { Finding } from '../backend.ts';

/** Reads the reply to `checkScript`. */
export function slurmFindings(reply: Section[]): Finding[] {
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
