import type { Command } from 'commander';
import { loadReportCommand } from './commands/load-report.ts';
import { type Perform, repeatable } from './options.ts';

const EXAMPLES = `
Examples:
  sortie load report results
  sortie load report before after --html report.html
  sortie load report results --fail-if 'scheduled.p99>5s' --fail-if 'failed>0'`;

export function addLoadReport(load: Command, perform: Perform): Command {
  return load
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
    .addHelpText('after', EXAMPLES)
    .action((dir, second, flags) =>
      perform((session) => loadReportCommand(session, second === undefined ? [dir] : [dir, second], flags)),
    );
}
