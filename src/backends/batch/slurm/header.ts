import type { BatchScript, JobSpec } from '../../../model/spec.ts';
import { slurmTime } from './resources.ts';

/** Lines that the controller reads in a script, for a burst buffer. */
const BURST_BUFFER = /^#(BB|DW)/;

/** Of these options, those that only a script asks for. They stay directives, so that sbatch's variables beat them. */
export function declaredOptions({ command, sbatch, nativeName }: JobSpec, options: string[]): string[] {
  if (command.kind !== 'script') return [];
  const { jobName, queue, account, timeSeconds } = command.declared ?? {};
  const fromKeys = [`--partition=${queue}`, `--account=${account}`, `--time=${slurmTime(timeSeconds ?? 0)}`];
  // sortie's own --dependency is on the command line, and joins the script's.
  const own = [...fromKeys, ...command.directives].filter((word) => !word.startsWith('--dependency='));
  const name = jobName && !nativeName ? [`--job-name=${jobName}`] : [];
  return [...name, ...options.filter((word) => own.includes(word) && !sbatch.includes(word))];
}

/** The first lines of the file that sbatch reads. */
export function headerOf({ command }: JobSpec, declared: string[]): string {
  const { components = [], text = '' } = command as BatchScript;
  const words = [...declared, ...components.flatMap((component) => ['hetjob', ...component])];
  const comments = /^(?:[ \t]*(?:#.*)?\n)*/.exec(text)?.[0].split('\n') ?? [];
  const lines = [...words.map(directiveLine), ...comments.filter((line) => BURST_BUFFER.test(line))];
  return ['#!/bin/sh', ...lines, ''].join('\n');
}

/** One of sortie's scripts, with that header in place of its first line. */
export function withHeader(header: string, script: string): string {
  return header + script.slice(script.indexOf('\n') + 1);
}

function directiveLine(word: string): string {
  const quoted = word.replace(/(?<==).*[\s"'#\\].*/s, (value) => `"${value.replace(/["\\]/g, '\\$&')}"`);
  return `#SBATCH ${quoted}`;
}
