import { posix } from 'node:path';
import { ownNameOf } from '../../../model/native-name.ts';
import type { BatchScript, JobSpec } from '../../../model/spec.ts';
import { expandingWord, quote } from '../../../text/shell-words.ts';
import { compact } from '../../../transport/shell.ts';
import { isCutIntoArrays } from '../arrays.ts';
import { readsOwnOutput } from './own-output.ts';
import streams from './streams.sh?raw';

const OWN_SETTINGS = { INPUT: 'input', OUTPUT: 'output', ERROR: 'error', OPEN_MODE: 'openMode' } as const;

/** A shell word for one of these settings. The job's `env` beats the login's variable, and that beats the directive. */
export function streamSetting(spec: JobSpec, name: keyof typeof OWN_SETTINGS): string {
  const { command, env } = spec;
  const given = env[`SBATCH_${name}`];
  if (given || command.kind !== 'script') return quote(given ?? '');
  const usual = name === 'OUTPUT' ? usualOutput(spec) : '';
  return `\${SBATCH_${name}:-${quote(command[OWN_SETTINGS[name]] ?? usual)}}`;
}

function usualOutput({ sweep }: JobSpec): string {
  return `slurm-${sweep ? '%A_%a' : '%j'}.out`;
}

/** A shell line that says whether the script reads that stream's file. Nothing is known of a pattern from the login. */
function readingLine(spec: JobSpec, name: 'OUTPUT' | 'ERROR'): string {
  const { command, env, sweep } = spec;
  const variable = `reads_${OWN_SETTINGS[name]}`;
  if (command.kind !== 'script') return `${variable}=`;
  const pattern = env[`SBATCH_${name}`] || command[OWN_SETTINGS[name]] || (name === 'OUTPUT' && usualOutput(spec));
  if (!pattern || !readsOwnOutput(command, pattern, Boolean(sweep))) return `${variable}=`;
  return `${variable}=; [ "$${OWN_SETTINGS[name]}_pattern" != ${quote(pattern)} ] || ${variable}=yes`;
}

/** Where a script starts: absolute, or relative to the project. */
export function startFolder({ command, subfolder }: JobSpec): string {
  const { chdir = '' } = command as BatchScript;
  return posix.isAbsolute(chdir) ? chdir : posix.join(subfolder, chdir);
}

/** Defines `open_streams` for the runner. A plain command has files only if its `env` names one. */
export function streamFunctions(spec: JobSpec): string {
  if (spec.command.kind !== 'script' && !spec.env.SBATCH_OUTPUT) return '';
  const start = startFolder(spec);
  const lines = [
    `start=${posix.isAbsolute(start) ? '' : '$dir/work/$prefix/'}${quote(start)}`,
    `input_pattern=${streamSetting(spec, 'INPUT')}`,
    `output_pattern=${streamSetting(spec, 'OUTPUT')}`,
    `error_pattern=${streamSetting(spec, 'ERROR')}`,
    `open_mode=${streamSetting(spec, 'OPEN_MODE')}`,
    readingLine(spec, 'OUTPUT'),
    readingLine(spec, 'ERROR'),
    ...sweptName(spec),
    ...Object.entries(spec.links).map(
      ([name, target]) => `(link_early ${quote(name)} ${expandingWord(target)}) 2>/dev/null`,
    ),
  ];
  return `${compact(streams)}describe_streams() {\n${lines.join('\n')}\n}\n`;
}

/** Undoes what sortie's own call of sbatch has put in a script's environment. Its srun steps read the open mode. */
export function scriptExports(spec: JobSpec): string {
  return [
    'export SLURM_SUBMIT_DIR="$PWD"',
    `sortie_mode=${streamSetting(spec, 'OPEN_MODE')}`,
    'case $sortie_mode in [Aa]*) ;; [Tt]*) SLURM_OPEN_MODE=t ;; *) unset SLURM_OPEN_MODE ;; esac',
    ...sweptName(spec),
  ].join('\n');
}

/** In Slurm, a sweep's arrays go by its id. */
function sweptName(spec: JobSpec): string[] {
  const name = isCutIntoArrays(spec) && ownNameOf(spec);
  return name ? [`SLURM_JOB_NAME=${quote(name)}`] : [];
}
