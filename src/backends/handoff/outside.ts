import type { Run } from '../../model/run.ts';
import type { JobSpec } from '../../model/spec.ts';
import { projectPrefix } from '../../runner/job-files.ts';
import { assignments, expandingWord, quoteAll } from '../../text/shell-words.ts';
import { ask, compact } from '../../transport/shell.ts';
import { LIST_PATIENCE_MS } from '../outputs/survey.ts';
import type { Place } from '../place.ts';
import functions from './outside.sh?raw';

/** Paths of logs, metrics, plots and copies of settings, from which no program goes on. It serves awk too. */
export const LOG_PATTERN = [
  '[.](log|out|err|csv|tsv|jsonl|png|jpg|svg|pdf|html|yaml|yml|toml|pyc|lock)$',
  '(^|/)(wandb|[.]hydra|[.]cache|__pycache__)/',
  '(^|/)events[.]out[.]tfevents[.]',
  '(^|[/_-])(logs?|metrics|results|config|args|h?params)[.](txt|json)$',
].join('|');
const CHECKPOINT_PATTERN =
  'ckpt|checkpoint|chkpt|(step|epoch|iter)[-_=]?[0-9]|[.](pt|pth|safetensors|npz|pkl|h5|keras|msgpack)$';
const PATH = /(?<![\w./}-])(?:\$\w+|\$\{\w+\}|~|\/[\w.@+-]+)(?:\/(?:[\w.@+-]|\$\w+|\$\{\w+\})+)*/g;
const MOST_PATHS = 20;

/** `unsearched` is a link whose target is out of sight, or too large. */
export interface Outside {
  kind: 'written' | 'unsearched';
  path: string;
}

/** A file that a run has written through a link, or one that looks like a checkpoint under a path which its settings name. */
export async function lookOutside(root: Place, run: Run, signal?: AbortSignal): Promise<Outside | undefined> {
  const dir = `${root.path}/jobs/${run.id}`;
  const script = [
    assignments({ dir, prefix: projectPrefix(run), log: LOG_PATTERN, checkpoint: CHECKPOINT_PATTERN }),
    compact(functions),
    `through_links ${quoteAll(Object.keys(run.spec.links))}\n`,
    // A variable that is not set ends only its subshell.
    ...pathsNamedIn(run.spec).map((path) => `(at_path ${expandingWord(path)}) 2>/dev/null\n`),
    'exit 0\n',
  ].join('');
  const [first] = await ask(root.shell, { script, patienceMs: LIST_PATIENCE_MS, signal });
  return first && { kind: first.name === 'written' ? 'written' : 'unsearched', path: first.text.trim() };
}

function pathsNamedIn({ command, env, paths, params }: JobSpec): string[] {
  const text = JSON.stringify([command, params, paths, env]).replace(/\\./g, ' ');
  return [...new Set(text.match(PATH))].filter((path) => /^[~/]|\/|SCRATCH|WORK/.test(path)).slice(0, MOST_PATHS);
}
