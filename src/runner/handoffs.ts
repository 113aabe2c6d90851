import { posix } from 'node:path';
import { type Handoff, handoffsOf, inheritanceOf, neverInherited, slotOf, WORK } from '../model/handoff.ts';
import type { Submission } from '../model/run.ts';
import { sweepIdOf } from '../model/tasks.ts';
import { addingGlobs } from '../text/globs.ts';
import { assignments, quote, quoteAll } from '../text/shell-words.ts';
import { globPattern } from './glob-pattern.ts';
import history from './history.sh?raw';
import inherit from './inherit.sh?raw';

/** Where a job finds earlier jobs' files, if not in its own root. Both are paths of roots. */
export interface HandoffRoots {
  /** Has what was staged. All ranks then share it. */
  staged?: string;
  /** Has the folders that the job reads in place. */
  earlier?: string;
}

/** For `job.sh`: what lays an earlier job's files over the job's folder, if anything does. */
export function inheritanceSettings(job: Submission, roots: HandoffRoots = {}): string {
  const handoff = inheritanceOf(job);
  if (!handoff) return '';
  const { id, globs = [], isPerTask, inPlace, continues } = handoff;
  const adding = addingGlobs(globs);
  const taken = globs.filter((glob) => !adding.includes(glob)).map((glob) => glob.slice(1));
  const plain = assignments({
    earlier_id: sweepIdOf(id),
    origin: inPlace && id,
    origin_prefix: inPlace?.prefix,
    is_per_task: isPerTask,
    is_sole_heir: !roots.staged && (!job.spec.sweep || isPerTask),
    may_link: !mayPassForRoot(job),
    wanted: globPattern(adding.length ? adding : ['**']),
    unwanted: globPattern([...neverInherited(job.spec), ...taken]),
    nothing_matches: `no file that ${id} wrote matches ${globs.join(' ')}`,
  });
  const { staged, earlierJobs } = placesOf(job, roots, 'dir');
  return `${plain}staged=${staged}\nearlier_jobs=${earlierJobs}\n${inherit}${continues ? history : ''}${datingEdits(job)}`;
}

/** For `date_back`, which makes all other code older than what was built from it. */
function datingEdits({ spec }: Submission): string {
  const lines = (spec.edits ?? []).flatMap(({ seconds, paths }) => {
    const stamp = new Date(seconds * 1000)
      .toISOString()
      .slice(0, 19)
      .replace(/:(..)$/, '.$1')
      .replace(/[-T:]/g, '');
    const words = quoteAll(paths.map((path) => `./${path}`));
    return `printf '%s\\000' ${words} | TZ=UTC0 xargs -0 touch -c -t ${stamp}\n`;
  });
  return lines.length ? `has_edits=yes\ndate_edits() {\n${lines.join('')}}\n` : '';
}

/** For `command.sh`: the lines that set the variables which name earlier jobs' folders. */
export function folderVariableLines(job: Submission, roots: HandoffRoots = {}): string[] {
  const { staged, earlierJobs } = placesOf(job, roots, 'sortie_dir');
  const lineOf = (handoff: Handoff): string => {
    const { id, into, isPerTask, inPlace } = handoff;
    const [slot, task] = [`${staged}/${slotOf(job, handoff)}`, `"\${sortie_dir##*.}"`];
    if (!inPlace) return `sortie_from_staged ${into} ${slot}${isPerTask ? `/${task}` : ''}`;
    const [earlier, project] = [`${earlierJobs}/${quote(id)}`, quote(posix.join('/work', inPlace.prefix ?? ''))];
    if (inPlace.tasks) return `sortie_from_tasks ${into} ${slot} ${earlier} ${quote(inPlace.tasks)} ${project}`;
    return `sortie_from ${into} ${earlier}${isPerTask ? `.${task}` : ''}${project}`;
  };
  return handoffsOf(job).flatMap((handoff) => (handoff.into === WORK ? [] : lineOf(handoff)));
}

/** As shell words. `variable` holds the job's folder. */
function placesOf({ id }: Submission, roots: HandoffRoots, variable: string): { staged: string; earlierJobs: string } {
  const word = (path: string | undefined): string => (path ? quote(path) : `"\${${variable}%/jobs/*}"`);
  return { staged: `${word(roots.staged)}/staged/${id}`, earlierJobs: `${word(roots.earlier)}/jobs` };
}

/** In a user namespace, a command can write to its user's files whatever their modes. */
function mayPassForRoot({ cluster, spec }: Submission): boolean {
  if (cluster.type !== 'slurm' || !spec.image) return false;
  return (
    cluster.container === 'pyxis' || Boolean(spec.containerOptions?.some((word) => /^(--fakeroot|-f)$/.test(word)))
  );
}
