import { isSetback } from '../../errors.ts';
import { quote } from '../../text/shell-words.ts';
import type { JobLine } from './cache.ts';
import { askInHome } from './login-shell.ts';
import type { Project } from './project.ts';

/** A job of `jobs.jsonl` that sortie did not submit, with what Slurm says of it. Times are in milliseconds. */
export interface EarlierJob extends JobLine {
  /** Slurm's word. For an array, those of its tasks with their counts. */
  state: string;
  startedAt?: number;
  endedAt?: number;
}

/** Asks each of the `reachable` clusters once. A job that its cluster says nothing of is `unknown`. */
export async function withStates(project: Project, lines: JobLine[], reachable: string[]): Promise<EarlierJob[]> {
  const rows = new Map<string, string[][]>();
  await Promise.all(
    reachable.map(async (cluster) => {
      const ids = lines.filter((line) => line.cluster === cluster).map(({ job_id }) => job_id);
      if (ids.length) rows.set(cluster, await rowsOf(project, cluster, ids));
    }),
  );
  return lines.map((line) => {
    const own = rows.get(line.cluster)?.filter(([id = '']) => Number.parseInt(id, 10) === line.job_id) ?? [];
    const states = own.map(([, state = '']) => state.replace(/ .*/, '').toLowerCase());
    const counted = [...new Set(states)].map((state) =>
      own.length > 1 ? `${states.filter((other) => other === state).length} ${state}` : state,
    );
    const times = (column: number) => own.map((row) => Number(row[column]) * 1000).filter((time) => time <= Date.now());
    const isOver =
      own.length > 0 && !states.some((state) => /^(pending|running|requeued|suspended|co.*ing)$/.test(state));
    const [starts, ends] = [times(2), times(3)];
    return {
      ...line,
      state: counted.join(', ') || 'unknown',
      startedAt: starts.length ? Math.min(...starts) : undefined,
      endedAt: isOver && ends.length ? Math.max(...ends) : undefined,
    };
  });
}

async function rowsOf(project: Project, cluster: string, ids: number[]): Promise<string[][]> {
  // A cluster with no accounting knows only its recent jobs.
  const script = `export SLURM_TIME_FORMAT=%s
{ sacct -nPX -j ${quote(ids.join(','))} -o JobID,State,Start,End || squeue --all -h -t all -u "$(id -un)" -o '%i|%T|%S|%e'; } | sed 's/^/@job /'`;
  try {
    return (await askInHome(project, cluster, script)).reply('job').map((row) => row.split('|'));
  } catch (error) {
    if (!isSetback(error)) throw error;
    project.complain(error);
    return [];
  }
}
