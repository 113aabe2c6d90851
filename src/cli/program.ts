import { Command, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { usageError } from '../errors.ts';
import { addAdoptCommand } from './commands/adopt.ts';
import {
  checkCommand,
  clustersCommand,
  initCommand,
  loginCommand,
  logoutCommand,
  syncCommand,
} from './commands/clusters.ts';
import { compatCommand, importCommand } from './commands/compat.ts';
import { completeCommand, completionCommand, schemaCommand } from './commands/editor.ts';
import { attach, logsCommand, pullCommand } from './commands/follow.ts';
import { execCommand, forwardCommand, parseRank } from './commands/inside.ts';
import { cancelCommand, gcCommand, lsCommand, whyCommand } from './commands/jobs.ts';
import { addKeeperCommand } from './commands/keeper.ts';
import { addLoginNodeCommands } from './commands/login-node.ts';
import { againCommand, runCommand } from './commands/run.ts';
import { secretSyncCommand } from './commands/secrets.ts';
import { statusCommand } from './commands/status.ts';
import { addTrustCommand } from './commands/trust.ts';
import { watchCommand } from './commands/watch.ts';
import { addLoadCommands } from './load-options.ts';
import { type Perform, refuseRepeats, repeatable, withJobFlags } from './options.ts';

const ID = "a job's id, a unique prefix of it, its name, or ID.INDEX for one task (default: this project's latest job)";

const YES = 'submit a job that needs confirming without asking';
const CURRENT_CODE = "send the folder as it is now, and not the earlier job's snapshot";
const DETACH = 'print the id, and return once the job is accepted';
const RANK = 'which rank of several (default: 0)';

const RUN_EXAMPLES = `
Examples:
  sortie run -- python train.py                        on this machine
  sortie run --on alpha -g a100:2 -t 4h -- sh train.sh on a Slurm cluster
  sortie run --on alpha,kube -g 4 -- sh train.sh       wherever it starts first
  sortie run train -d                                  [jobs.train] of sortie.toml, detached
  sortie run train --sweep lr=1e-4,3e-4                a task for each value
  sortie run --on alpha --script job.sbatch            an existing batch script`;

const RESUME_EXAMPLES = `
Examples:
  sortie resume                                        go on from this project's latest job
  sortie resume train --on beta -t 2d                  on another cluster, for longer
  sortie resume train --set epochs=200 --current-code  with another parameter, and the folder as it is now`;

/** The commands and their flags. `afterDashes` are the words after `--`, which commander never sees. */
export function buildProgram(perform: Perform, afterDashes: string[]): Command {
  const program = new Command('sortie').description(manifest.description).version(manifest.version).exitOverride();
  program.configureOutput({ outputError: () => {} });
  const command = (name: string, summary: string): Command => program.command(name).description(summary);

  const run = command('run', 'submit a job, stream its log, pull its outputs, and exit as it did')
    .usage('[JOB] [options] [-- COMMAND...]')
    .argument('[JOB...]', 'a [jobs.JOB] table of the configuration');
  withSubmitFlags(run, ({ help }) => help)
    .addHelpText('after', RUN_EXAMPLES)
    .action((operands, flags) => perform((session) => runCommand(session, operands, afterDashes, flags)));

  const rerun = command('rerun', 'run a job again, with the files and settings that it had').option(
    '--failed',
    "only a sweep's tasks that did not succeed",
  );
  const resume = command('resume', 'go on from the files that a job wrote, as a new job on any cluster')
    .option('--all', "also a sweep's tasks that succeeded")
    .addHelpText('after', RESUME_EXAMPLES);
  for (const [verb, again] of [
    ['rerun', rerun],
    ['resume', resume],
  ] as const) {
    again.usage('[ID] [options] [-- COMMAND...]').argument('[ID...]', ID).option('--current-code', CURRENT_CODE);
    // What is not typed is the earlier job's, so `run`'s defaults do not hold.
    withSubmitFlags(again, ({ help }) => help?.replace(/ \(default: .*\)$|; default: .*(?=\)$)/, '')).action(
      (operands, flags) => perform((session) => againCommand(session, verb, operands, afterDashes, flags)),
    );
  }

  command('ls', 'list jobs on every cluster')
    .option('-a, --all', 'also older finished jobs')
    .option('-w, --watch', 'keep the table up to date, until Ctrl-C')
    .action((flags) => perform((session) => (flags.watch ? watchCommand : lsCommand)(session, Boolean(flags.all))));
  command('status', 'show one job in full')
    .argument('[ID]', ID)
    .option('--request', 'print the exact script or manifest that was submitted')
    .option('--sort <key>', "order a sweep's tasks by a parameter, a metric or state")
    .option('--desc', 'largest first')
    .option('--csv', "print a sweep's tasks, parameters and metrics as CSV")
    .option('-a, --all', 'leave out no task, metric or parameter')
    .action((id, flags) => perform((session) => statusCommand(session, id, flags)));
  command('why', 'say why a job waits or failed, and what would help')
    .argument('[ID]', ID)
    .action((id) => perform((session) => whyCommand(session, id)));
  command('logs', "print a job's log from its start")
    .argument('[ID]', ID)
    .option('-f, --follow', 'go on until the job is over')
    .option('--rank <n>', "only this rank's lines", parseRank)
    .action((id, flags) => perform((session) => logsCommand(session, id, flags)));
  command('wait', 'wait for a job, pull its outputs, and exit as it did')
    .argument('[ID]', ID)
    .action((id) => perform((session) => attach(session, id, false)));
  command('pull', "fetch a job's outputs, also while it runs")
    .argument('[ID]', ID)
    .argument('[GLOB...]', 'only the files that match, outputs or not')
    .option('--all', 'all that the job wrote, and again each file whose copy here has changed')
    .action((id, globs, { all }) => perform((session) => pullCommand(session, id, globs, all)));
  command('cancel', 'stop jobs')
    .argument('<ID...>', 'ids, unique prefixes of them, or names')
    .action((ids) => perform((session) => cancelCommand(session, ids)));
  command('gc', 'remove finished jobs from their clusters, once their results are downloaded')
    .argument('[ID...]', 'only these jobs')
    .option('--on <cluster>', 'only on this cluster')
    .option('--force', 'also those whose log or outputs are not downloaded')
    .option('--dry-run', 'say what would go')
    .action((ids, flags) => perform((session) => gcCommand(session, { ids, ...flags })));

  command('shell', "open a shell in a running job's folder and environment")
    .argument('[ID]', ID)
    .option('--rank <n>', RANK, parseRank)
    .action((id, flags) => perform((session) => execCommand(session, id, [], flags)));
  command('exec', 'run a command in a running job, and exit as it did')
    .usage('[ID] [options] -- COMMAND...')
    .argument('[ID...]', ID)
    .option('--rank <n>', RANK, parseRank)
    .action(([id, ...stray], flags) => {
      if (stray.length || !afterDashes.length)
        throw usageError('A command goes after `--`.', 'Try: sortie exec ID -- nvidia-smi');
      return perform((session) => execCommand(session, id, afterDashes, flags));
    });
  command('forward', 'carry ports of a running job to localhost, until the job ends')
    .argument('<ID>', "a job's id, a unique prefix of it, or its name")
    .argument('[LOCAL:REMOTE...]', "or one port for both (default: the job's --port)")
    .option('--rank <n>', RANK, parseRank)
    .action((id, ports, flags) => perform((session) => forwardCommand(session, id, ports, flags)));

  const secretSync = command('secret', 'store secrets on a cluster')
    .command('sync')
    .description('create or replace a named, lasting secret with just these keys')
    .argument('<NAME>', 'what jobs give to --secrets-from')
    .argument('[KEY...]', 'variables of your environment, an env file or .env (default: the configured secrets)')
    .option('--on <cluster>', 'where to store it')
    .option('--job <name>', 'take the configured secrets of this job table')
    .option('--env-file <file>', 'look for the keys in this file too (repeatable)', repeatable);
  withJobFlags(secretSync, ({ field, help }) => field === 'secretFiles' && help)
    .option('--force', 'also replace a Kubernetes Secret that sortie did not make')
    .option('--dry-run', 'say which keys would be stored')
    .action((name, keys, flags) => perform((session) => secretSyncCommand(session, name, keys, flags)));

  command('clusters', "show each cluster's free GPUs, its queues and your jobs there")
    .argument('[CLUSTER...]', 'default: all configured ones')
    .option('--timeout <duration>', 'how long a cluster has to answer (default: 5s)')
    .action((names, flags) => perform((session) => clustersCommand(session, names, flags.timeout)));
  const load = addLoadCommands(command('load', 'load-test a scheduler'), perform, afterDashes);

  command('init', 'add ssh hosts as clusters, or with no host start a sortie.toml')
    .argument('[HOST...]', 'ssh hosts that have Slurm')
    .option('--ssh-config <file>', 'as for ssh -F')
    .option('--dry-run', 'print what would be added')
    .action((hosts, flags) => perform((session) => initCommand(session, hosts, flags)));
  const onClusters = [
    ['login', 'open the shared connections, passing any second factor once', loginCommand],
    ['logout', 'close the shared connections', logoutCommand],
    ['check', 'tell whether clusters are ready for jobs', checkCommand],
    ['sync', 'upload the folder ahead of time', syncCommand],
  ] as const;
  for (const [name, summary, work] of onClusters) {
    command(name, summary)
      .argument('[CLUSTER...]', 'default: all configured ones')
      .action((names) => perform((session) => work(session, names)));
  }

  addAdoptCommand(program, perform);
  addKeeperCommand(program, perform);
  addTrustCommand(program, perform);
  addLoginNodeCommands(program, perform, afterDashes);

  command('compat', "take another launcher's own command line")
    .usage('[--json] TOOL [ARGUMENT...]')
    .argument('<TOOL>', 'csub, scale-test, maester, cluv, brun or one of its siblings')
    .action((tool) => perform((session) => compatCommand(session, tool, afterDashes)));
  command('import', "add another launcher's settings to sortie.toml")
    .argument('[FILE...]', 'a csub .env, a pyproject.toml with [tool.cluv] or a maester config (default: those here)')
    .option('--dry-run', 'print what would be added')
    .action((files, flags) => perform((session) => importCommand(session, files, flags.dryRun)));
  command('schema', 'print the JSON Schema of sortie.toml').action(() => perform(schemaCommand));
  command('completion', "print a shell's completion script")
    .argument('<bash|zsh|fish>')
    .action((shell) => perform((session) => completionCommand(session, shell)));
  program
    .command('complete', { hidden: true })
    .action(() => perform((session) => completeCommand(session, program, afterDashes)));

  const leaves = [...program.commands.filter(({ commands }) => !commands.length), secretSync, ...load.commands];
  for (const each of leaves) each.option('--json', 'print one JSON value on stdout');
  refuseRepeats(program);
  return program;
}

function withSubmitFlags(command: Command, helpOf: Parameters<typeof withJobFlags>[1]): Command {
  return withJobFlags(command, helpOf)
    .option('-d, --detach', DETACH)
    .option('--dry-run', 'print the exact request, and change nothing')
    .addOption(new Option('--validate-only', 'list every problem, and submit nothing').conflicts('dryRun'))
    .option('-y, --yes', YES);
}
