import type { Command } from 'commander';
import { adopt } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { countOf } from '../../text/format.ts';
import { oneLine } from '../../text/layout.ts';
import type { Perform } from '../options.ts';
import { jobTable } from '../render.ts';
import type { Session } from '../session.ts';

export function addAdoptCommand(program: Command, perform: Perform): void {
  program
    .command('adopt')
    .description('find your jobs on clusters, from a machine that did not submit them')
    .argument('[CLUSTER...]', 'default: all that are configured')
    .option('--dry-run', 'only show what would be adopted')
    .action((names, { dryRun }) => perform((session) => adoptCommand(session, names, dryRun)));
}

async function adoptCommand({ terminal, options }: Session, names: string[], dryRun?: boolean): Promise<number> {
  const result = await adopt(names, { ...options, dryRun });
  const { jobs, known, withoutRecord, skipped, failed } = result;
  terminal.result(result, () => (jobs.length ? jobTable(jobs, terminal.out) : ''));
  for (const { id, cluster, why } of skipped)
    terminal.say(oneLine(`Skipped ${id} on ${cluster}: ${why}.`), terminal.err.yellow);
  if (withoutRecord)
    terminal.say(`Skipped ${countOf(withoutRecord, 'job')} with no record, as from sortie 0.1.0.`, terminal.err.yellow);
  for (const { message, hint } of failed) terminal.say([message, hint].filter(Boolean).join('\n'), terminal.err.red);
  const others = known ? ` This machine knew ${known} already.` : '';
  terminal.say(`${dryRun ? 'Would adopt' : 'Adopted'} ${countOf(jobs.length, 'job')}.${others}`);
  if (failed.some(({ kind }) => kind === 'usage')) return EXIT.usage;
  return failed.length ? EXIT.failure : 0;
}
