import { existsSync } from 'node:fs';
import { dirname, parse, resolve } from 'node:path';
import { readScriptText } from '../../config/sbatch/batch-script.ts';
import { readDirectives } from '../../config/sbatch/directives.ts';

/** What cluv's defaults must not override in a job script. */
export interface JobScript {
  path: string;
  /** Its own `--job-name`, or else the one that cluv gives it. */
  jobName: string;
  output?: string;
  warning?: string;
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
  const clonesCheckout = /^[^#\n]*\bgit clone\b/m.test(text) && text.includes('GIT_COMMIT');
  return {
    path,
    jobName: own('job-name') ?? `cluv-${parse(file).name}`,
    output: own('output'),
    warning: clonesCheckout
      ? `${file} clones a checkout, and sortie updates none on the cluster. The job starts in a frozen copy of its own, so run it there.`
      : undefined,
  };
}
