import type { Submission } from './gated-race.ts';
import { hasArray } from './job-script.ts';
import { type Entry, targetTable } from './job-table.ts';
import { ownCopyOf } from './own-copy.ts';
import type { Project } from './project.ts';

/** Not a name that a user's own table has, with which it would merge. */
const JOB_TABLE = 'cluv submit';

/** What to ask of the library: one job, which may be a race, or else a job for each entrant of a gated race. */
export function submissionsOf(project: Project, entries: Entry[], command: string[]): Submission[] {
  const isGated = needsGates(entries);
  const entrants = entries.flatMap((entry) =>
    entry.targets.map((target) => {
      const own = entry.site ? ownCopyOf(project.settings, entry, entry.site, command, isGated) : { args: command };
      const gate = 'gate' in own ? own.gate : undefined;
      return {
        name: target.name,
        table: targetTable(project, entry, target, own),
        secrets: entry.variables.secrets,
        gate,
      };
    }),
  );
  const { options } = project;
  return (isGated ? entrants.map((entrant) => [entrant]) : [entrants]).map((group) => {
    const tables = Object.fromEntries(group.map(({ name, table }) => [name, table]));
    return {
      request: { job: JOB_TABLE, on: Object.keys(tables) },
      options: {
        ...options,
        config: { ...options.config, jobs: { [JOB_TABLE]: { on_cluster: tables } } },
        env: Object.assign({}, options.env, ...group.map(({ secrets }) => secrets)),
      },
      gate: group[0]?.gate,
    };
  });
}

/** sortie's own race takes no array, tells entrants apart by their names, and has one value for each secret. */
function needsGates(entries: Entry[]): boolean {
  const targets = entries.flatMap(({ targets }) => targets);
  const secrets: Record<string, string> = Object.assign({}, ...entries.map(({ variables }) => variables.secrets));
  return (
    targets.length > 1 &&
    (entries.some(({ script }) => hasArray(script.directives)) ||
      targets.some(({ flags }) => hasArray(flags)) ||
      new Set(targets.map(({ name }) => name)).size < targets.length ||
      entries.some(({ variables }) => Object.entries(variables.secrets).some(([key, value]) => secrets[key] !== value)))
  );
}
