import { posix } from 'node:path';
import type { Submission } from '../../../model/run.ts';
import type { BatchScript } from '../../../model/spec.ts';
import { projectPrefix } from '../../../runner/job-files.ts';
import { assignments, quote } from '../../../text/shell-words.ts';
import { compact } from '../../../transport/shell.ts';
import { isCutIntoArrays } from '../arrays.ts';
import entry from './entry.sh?raw';
import { startFolder, streamSetting } from './streams.ts';

/** How a script's job is given to sbatch, so that Slurm shows the script's own paths. See `entry.sh`. */
export interface Entry {
  /** Shell text that defines `open_entry` and `close_entry`. */
  functions: string;
  /** Shell words for sbatch, which follow `open_entry`: its options, and the file that it reads. */
  words: string[];
  file: string;
}

export function planEntry(job: Submission, header: string, options: string[]): Entry | undefined {
  const { spec } = job;
  const { path } = spec.command as BatchScript;
  // The guard is an option that sbatch takes only once, and not with a burst buffer.
  if (!path || isCutIntoArrays(spec) || options.some((word) => /^--bbf?=/.test(word))) return undefined;
  const inWork = (to: string): string => (posix.isAbsolute(to) ? to : posix.join(projectPrefix(job) ?? '', to));
  const start = inWork(startFolder(spec));
  const variables = assignments({ header, script_path: inWork(path), start, is_array: Boolean(spec.sweep) });
  const inTop = (to: string): string => `"$dir/$top"${to === '.' ? '' : quote(`/${to}`)}`;
  return {
    functions: `${variables}output_pattern=${streamSetting(spec, 'OUTPUT')}\n${compact(entry)}`,
    words: [
      `--chdir=${posix.isAbsolute(start) ? quote(start) : inTop(start)}`,
      `--output="\${stdout:-/dev/null}"`,
      `\${guard:+"--bbf=$guard"}`,
    ],
    file: inTop(inWork(path)),
  };
}
