import { existsSync } from 'node:fs';
import { dirname, parse, resolve } from 'node:path';
import { readScriptText } from '../../config/sbatch/batch-script.ts';
import { readDirectives } from '../../config/sbatch/directives.ts';
import type { SbatchOption } from '../../config/sbatch/options.ts';

/** A job script, and those of its directives that cluv's own flags depend on. */
export interface JobScript {
  path: string;
  text: string;
  /** Its own `--job-name`, or else the one that cluv gives it. */
  jobName: string;
  output?: string;
  time?: string;
  isArray: boolean;
  directives: SbatchOption[];
}

/** `file` starts from the first of `folders` that has it. */
export function readJobScript(file: string, folders: [string, ...string[]]): JobScript {
  const path = folders.map((folder) => resolve(folder, file)).find(existsSync) ?? resolve(folders[0], file);
  const { text } = readScriptText({ file, path });
  const { directives } = readDirectives(text, {
    folder: dirname(path),
    env: {},
    describe: (_, line) => `${file}:${line}`,
  });
  const own = (name: string) => directives.findLast((directive) => directive.name === name)?.value;
  return {
    path,
    text,
    jobName: own('job-name') ?? `cluv-${parse(file).name}`,
    output: own('output'),
    time: own('time'),
    isArray: own('array') !== undefined,
    directives,
  };
}
