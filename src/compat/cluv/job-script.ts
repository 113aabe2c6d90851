import { existsSync } from 'node:fs';
import { parse, resolve } from 'node:path';
import { type SbatchOption, sbatch } from '../../index.ts';

export interface JobScript {
  path: string;
  text: string;
  /** Its own `--job-name`, or else the one that cluv gives it. */
  jobName: string;
  directives: SbatchOption[];
}

/** `file` starts from the first of `folders` that has it. */
export function readJobScript(file: string, folders: [string, ...string[]]): JobScript {
  const path = folders.map((folder) => resolve(folder, file)).find(existsSync) ?? resolve(folders[0], file);
  const text = sbatch.readScript(path, file);
  const directives = sbatch.optionsOfScript(text, file);
  return { path, text, directives, jobName: sbatch.valueIn(directives, 'job-name') ?? `cluv-${parse(file).name}` };
}

export function hasArray(options: SbatchOption[]): boolean {
  return options.some(({ name }) => name === 'array');
}
