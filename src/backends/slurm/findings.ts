import { type Section, sectionNamed } from '../../transport/shell.ts';
import type { Finding } from '../backend.ts';
import { parseGpuTypes } from './answers.ts';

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
    { subject: 'gpus', level: 'ok', message: parseGpuTypes(textOf('gres')).join(', ') || 'no named types' },
  ];
}
