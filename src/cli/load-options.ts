import type { Command } from 'commander';
import { loadCleanCommand, loadRunCommand, loadSampleCommand } from './commands/load.ts';
import { loadReportCommand } from './commands/load-report.ts';
import { type Perform, repeatable, withJobFlags } from './options.ts';

const YES = 'go ahead without asking';
const REPORT_EXAMPLES = `
Examples:
  sortie load report results
  sortie load report before after --html report.html
  sortie load report results --fail-if 'scheduled.p99>5s' --fail-if 'failed>0'`;

export function addLoadCommands(load: Command, perform: Perform, afterDashes: string[]): Command {
  const run = load
    .command('run')
    .description('submit many workloads, and time each stage')
    .usage('[JOB] --on CLUSTER --count N --out DIR [options] [-- COMMAND...]')
    .argument('[JOB]', 'a [jobs.JOB] table to submit in place of the built-in sleeper')
    .option('--on <cluster>', 'the cluster (default: local)')
    .option('--count <n>', 'how many workloads')
    .option('--out <dir>', 'the folder for the journal and the results')
    .option('--type <type>', 'the sleeper: training (default), interactive or distributed')
    .option('--sleep <duration>', 'how long each sleeps, or infinity (default: 1s)')
    .option('--volume <size>', 'give each sleeper an ephemeral volume, on Kubernetes')
    .option('--manifest <file>', 'send this Kubernetes object in place of the sleeper')
    .option('--script <file>', 'send this #SBATCH script in place of the sleeper')
    .option('--name-prefix <text>', 'name the workloads with this and hex digits, on Kubernetes')
    .option('--concurrency <k>', 'keep this many submissions under way (default: 8)')
    .option('--batch <k>', 'send this many at once, and wait for them all')
    .option('--delay <duration>', 'the pause between batches')
    .option('--rate <r>', 'send this many a second, however slow the answers are')
    .option('--burst <k>', 'with --rate, have this many due at once')
    .option('--timeout <duration>', 'for one submission (default: 60s)')
    .option('--until <stage>', 'wait until all are created, admitted, scheduled, started or finished (default)')
    .option('--wait <duration>', 'at most this long after the last submission (default: 5m)')
    .option('--submit-only', 'stop after submitting, and leave the workloads')
    .option('--keep', 'leave the workloads in place')
    .option('--resume', 'complete the run in --out')
    .option('--set-aside', "move an earlier test's files from --out to earlier/N in it")
    .option('--fail-if <threshold>', "exit 1 if it holds, as in 'scheduled.p99>5s' (repeatable)", repeatable);
  withJobFlags(run, ({ isResource, help }) => isResource && help)
    .option('-y, --yes', YES)
    .action((job, flags) => perform((session) => loadRunCommand(session, { job, command: afterDashes, ...flags })));
  load
    .command('sample')
    .description("read the stages of a test's workloads from a Run:ai cluster, into sampled.json")
    .argument('<DIR>', 'a result folder of `load run`, or of the Run:ai scale test')
    .option('--on <cluster>', 'the cluster, for a folder of the scale test')
    .option('--events', "also read evictions and the provisioning of volumes from the namespace's events")
    .action((dir, { on, events }) => perform((session) => loadSampleCommand(session, { dir, on, events })));
  load
    .command('report')
    .description("show a load test's latency at each stage, its rate and its errors")
    .argument('<DIR>', 'a result folder of `load run`, or of the Run:ai scale test')
    .argument('[DIR2]', 'a second run, to compare with the first')
    .option('--csv', 'print a row for each stage, as CSV')
    .option('--workloads', 'print a row for each workload, as CSV or in --json')
    .option('--html <file>', 'also write a self-contained page with charts')
    .option(
      '--fail-if <threshold>',
      "exit with 1 if this holds of the last run, such as 'scheduled.p99>5s' (repeatable)",
      repeatable,
    )
    .addHelpText('after', REPORT_EXAMPLES)
    .action((dir, second, flags) =>
      perform((session) => loadReportCommand(session, second === undefined ? [dir] : [dir, second], flags)),
    );
  load
    .command('clean')
    .description("remove a run's workloads")
    .argument('<DIR>', "the run's folder")
    .option('-y, --yes', YES)
    .action((dir, flags) => perform((session) => loadCleanCommand(session, dir, flags.yes)));
  return load;
}
