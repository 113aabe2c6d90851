import { jobsNamedIn } from '../../model/job-paths.ts';
import { publicId } from '../../model/race.ts';
import type { Run } from '../../model/run.ts';
import { quote } from '../../text/shell-words.ts';
import { ask, compact, sectionNamed } from '../../transport/shell.ts';
import type { FolderUser } from '../backend.ts';
import { expandedAssignment, type Root, rootlessScript } from './root.ts';
import functions from './users.sh?raw';

const PATIENCE_MS = 120_000;
/** What a scheduler runs for a job of sortie's own. */
const RUNNER = /\/jobs\/[\w-]+\/(runner|sweep-task)\.sh\b/;

/**
 * The processes, and the jobs of the ledger or of the scheduler, that use these jobs' folders.
 * `listQueue` prints a line `ID|ARRAY_ID|PATHS` for each of the user's unfinished jobs, or fails.
 */
export async function findFolderUsers(
  root: Root,
  jobs: Run[],
  live: Run[],
  listQueue: string | undefined,
  signal: AbortSignal | undefined,
): Promise<FolderUser[]> {
  const script = [
    rootlessScript(root),
    compact(functions),
    'mark processes\nlist_open_paths\n',
    ...live.map((job, index) => `mark live ${index}\n${realPathsScript(job)}`),
    listQueue ? `mark queue\n(\n${listQueue}\n) 2>&1 || mark noqueue\n` : '',
  ].join('');
  const reply = await ask(await root.shell(), { script, patienceMs: PATIENCE_MS, signal });
  const linesOf = (name: string): string[] => sectionNamed(reply, name)?.text.trim().split('\n') ?? [];
  const usersIn = (text: string, user: string, isJob: boolean): FolderUser[] =>
    jobsNamedIn(text).map((of) => ({ of, user, isJob }));

  const ownIds = new Set(
    jobs.flatMap(({ placement }) => [placement, ...(placement?.arrays ?? [])].map((own) => own?.nativeId)),
  );
  const queued = linesOf('queue').flatMap((line) => {
    const [id, arrayId] = line.split('|');
    const isOwn = ownIds.has(id) || ownIds.has(arrayId) || RUNNER.test(line);
    return isOwn ? [] : usersIn(line, `the scheduler's job ${id} runs from its folder`, true);
  });
  const unknown = `the scheduler could not say whether a job runs from its folder (${linesOf('queue').at(-1)})`;
  return [
    ...reply.flatMap(({ name, words, text }) => {
      const job = name === 'live' ? live[Number(words[0])] : undefined;
      return job ? usersIn(text, `${publicId(job)} needs its folder, through a link`, true) : [];
    }),
    ...queued,
    ...(sectionNamed(reply, 'noqueue') ? jobs.map(({ id }) => ({ of: id, user: unknown, isJob: false })) : []),
    ...linesOf('processes').flatMap((line) => {
      const [, pid, path = ''] = /\/proc\/(\d+)\/.*? -> (.*)(?<! \(deleted\))$/.exec(line) ?? [];
      return usersIn(path, `process ${pid} uses its folder`, false);
    }),
  ];
}

/** Prints where a job's paths really lead, as any of them may pass through a link. */
function realPathsScript({ id, placement, spec }: Run): string {
  const templates = [spec.workdir ?? [], Object.values(spec.links), Object.values(spec.paths)].flat();
  const resolving = templates.map((path) => `(${expandedAssignment('path', path)}readlink -f "$path") 2>/dev/null\n`);
  const folder = placement?.root ? `list_link_targets ${quote(`${placement.root}/jobs/${id}`)}\n` : '';
  return `${resolving.join('')}${folder}true\n`;
}
