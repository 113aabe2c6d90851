import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { usageError } from '../../errors.ts';
import { EXIT } from '../../model/status.ts';
import { throwIfInterrupted } from '../../system/time.ts';
import { countOf } from '../../text/format.ts';
import { assignments, quoteAll } from '../../text/shell-words.ts';
import type { FrontEnd } from '../front-end.ts';
import { readCache } from './cache.ts';
import script from './clean.sh?raw';
import { open, subcommand } from './command-line.ts';
import { DataSync } from './data.ts';
import { askInHome } from './login-shell.ts';
import type { Project } from './project.ts';
import type { ClusterSettings } from './settings.ts';

export const cleanCommand: FrontEnd = async (invocation) => {
  const parser = subcommand('clean', 'remove from clusters the runs that you have fetched, and then deleted here')
    .argument('[clusters...]', 'default: all that are connected')
    .option('-f, --force', 'do not ask')
    .option('--dry-run', 'only list them');
  const { project, flags, operands } = open<{ force?: boolean; dryRun?: boolean }>(invocation, parser);
  const mayPrompt = operands.length > 0;
  const clusters = mayPrompt ? project.enabledClusters(operands) : await project.connectedClusters();
  const here = new DataSync(project, { syncDatasets: false, mayPrompt }).resultsFolder();
  // A disk that is not mounted must not pass for one from which every run was deleted.
  if (!existsSync(here)) throw usageError(`There is no folder ${here}.`, 'Run `cluv sync` first.');

  const settledRuns = async (cluster: ClusterSettings, toRemove: string[]): Promise<string[]> => {
    const fetched = readCache(project).project_states?.[cluster.name]?.last_fetch_watermark;
    const { results } = project.layout(cluster);
    if (!fetched || !results || cluster.name === project.here) {
      project.warn(`No results have been fetched from ${cluster.name}, so it is left out.`);
      return [];
    }
    const text = `${assignments({ fetched: new Date(fetched).getTime() / 1000, is_slurm: project.isSlurm(cluster) })}set -- ${quoteAll(toRemove)}\n${script}`;
    return (await askInHome(project, cluster.name, text, { paths: { CLUV_RESULTS: results }, mayPrompt })).reply('run');
  };
  const found = await project.onEach(clusters, async (cluster) => ({
    cluster,
    runs: (await settledRuns(cluster, [])).filter((run) => !existsSync(join(here, run))),
  }));
  const chosen = found.filter(({ runs }) => runs.length);
  const listed = chosen.flatMap(({ cluster, runs }) => runs.map((run) => `${cluster.name}: ${run}`));
  for (const line of listed) project.tell(line);
  if (!listed.length) project.tell('There is nothing to clean.');
  if (!listed.length || flags.dryRun) return { exitCode: 0, value: { removed: [], listed } };
  if (!flags.force && !(await agrees(project, `Remove ${countOf(listed.length, 'run')} for good?`)))
    return { exitCode: 0, value: { removed: [], listed } };
  const removed = await project.onEach(chosen, async ({ cluster, runs }) =>
    (await settledRuns(cluster, runs)).map((run) => `${cluster.name}: ${run}`),
  );
  project.tell(`Removed ${countOf(removed.flat().length, 'run')}.`);
  return { exitCode: removed.length < chosen.length ? EXIT.failure : 0, value: { removed: removed.flat(), listed } };
};

async function agrees({ screen, options }: Project, question: string): Promise<boolean> {
  const answer = await screen.answerTo(question, options.signal);
  if (answer !== undefined) return answer;
  throwIfInterrupted(options.signal);
  throw usageError('cluv clean: the input ended before an answer came.', 'Add --force.');
}
