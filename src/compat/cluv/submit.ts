import { parseOptions } from '../../config/sbatch/options.ts';
import { dryRun, type JobRequest, type Options, submit } from '../../index.ts';
import { usageError } from '../../job/errors.ts';
import { formatDuration } from '../../job/format.ts';
import { EXIT } from '../../job/status.ts';
import type { FrontEnd, Invocation } from '../front-end.ts';
import { cancelledText, readMaxWait, startWithin, winnerOf } from './await-start.ts';
import { changesIn, commitChanges, isCheckSkipped } from './clean-tree.ts';
import { open, splitAfterOperand, subcommand, withDatasetFlags } from './command-line.ts';
import { DataSync } from './data.ts';
import { type Entry, entryFor, placeTables, settled } from './job-table.ts';
import type { Project } from './project.ts';

const FIRST = 'first';
/** Not a name that a user's own table has, with which it would merge. */
const JOB_TABLE = 'cluv submit';
const EXIT_UNCLEAN = 1;
/** cluv takes these out from among sbatch's flags. */
const OWN_FLAGS = /^(--(autocommit|(no-)?sync-datasets|parsable|dry-run|help|max-wait=.*)|-h)$/s;

interface Flags {
  autocommit?: boolean;
  syncDatasets: boolean;
  parsable?: boolean;
  dryRun?: boolean;
  /** In seconds. */
  maxWait?: number;
}

export const submitCommand: FrontEnd = async (invocation) => {
  const { project, flags, target, typed, command } = readCommandLine(invocation);
  const clusters = target === FIRST ? await project.connectedClusters() : [project.enabledCluster(target)];
  const warnings = new Set<string>();
  const entries = clusters.map((cluster) => entryFor(project, cluster, typed, (text) => warnings.add(text)));
  const data = new DataSync(project, { ...flags, mayPrompt: target !== FIRST });
  for (const warning of warnings) project.warn(warning);

  const changes = await changesIn(project);
  if (changes && !flags.autocommit) {
    if (!isCheckSkipped(project)) {
      project.screen.say(
        `Tracked files have changed:\n${changes}Commit them, add --autocommit, or set SKIP_CLEAN_GIT_CHECK=1.`,
      );
      return { exitCode: EXIT_UNCLEAN };
    }
    project.warn('Tracked files have changed, so your folder is not what GIT_COMMIT names.');
  }

  const [request, options] = submission(project, entries, command);
  if (flags.dryRun) {
    const planned = await dryRun(request, options);
    project.screen.print(planned.request);
    return { exitCode: 0, value: planned };
  }
  // It refuses a bad request before anything is committed or copied.
  await dryRun(request, { ...options, onNote: undefined });
  if (changes && flags.autocommit) await commitChanges(project, target);

  const ready = await project.onEach(clusters, async (cluster) => {
    await data.sync(cluster);
    return settled(project, entries[clusters.indexOf(cluster)] as Entry);
  });
  const [finalRequest, finalOptions] = submission(project, ready, command);
  const queued = await submit(
    { ...finalRequest, requireClean: !isCheckSkipped(project) },
    { ...finalOptions, interactive: target !== FIRST && options.interactive },
  );
  const waiting = { ...finalOptions, onChange: invocation.announce };
  const { job, isLate } = flags.maxWait
    ? await startWithin(flags.maxWait, queued, waiting)
    : { job: await winnerOf(queued, { ...waiting, withdrawIfInterrupted: true }), isLate: false };
  if (isLate) {
    project.screen.say(`The --max-wait of ${formatDuration(flags.maxWait ?? 0)} is over. ${cancelledText(job)}`);
    return { exitCode: EXIT.timeout, value: job };
  }
  if (flags.parsable) project.screen.print(`${target === FIRST ? `${job.cluster}:` : ''}${job.nativeId}\n`);
  project.tell(`Submitted job ${job.nativeId} on ${job.cluster}.`);
  project.tell(
    `Use \`ssh ${job.cluster} sacct -j ${job.nativeId}\` to see its state, or \`sortie logs -f ${job.id}\` to follow it.`,
  );
  return { exitCode: 0, value: job };
};

function readCommandLine(invocation: Invocation) {
  const { args } = invocation;
  const dashes = args.includes('--') ? args.indexOf('--') : args.length;
  const before = withMaxWaitJoined(args.slice(0, dashes));
  if (before.some((word) => /^--chunking(=|$)/.test(word))) {
    throw usageError(
      'cluv submit: sortie does not cover --chunking.',
      'Use `sortie run --script JOB --time 3h --requeue`, which goes on in new attempts until the job is done.',
    );
  }
  const [own, rest] = splitAfterOperand(before);
  const parser = withDatasetFlags(
    subcommand('submit', 'submit a job script to a cluster, or to the first that starts it'),
  )
    .usage('[options] <cluster|first> [script] [sbatch flags...] [-- program arguments...]')
    .argument('<cluster>')
    .option('--autocommit', 'commit changes to tracked files first')
    .option('--parsable', 'print only the job id, or with `first` CLUSTER:ID')
    .option('--max-wait <duration>', 'withdraw the job and exit 124 unless it starts within this time', readMaxWait)
    .option('--dry-run', 'print the request, and change nothing');
  const ownLater = rest.filter((word) => OWN_FLAGS.test(word));
  // With --parsable, stdout has nothing else.
  const quiet = before.includes('--parsable') ? ['--quiet'] : [];
  const { project, flags, operands } = open<Flags>(invocation, parser, [...own, ...ownLater, ...quiet]);
  const words = rest.filter((word) => !OWN_FLAGS.test(word));
  const script = words[0]?.startsWith('-') ? undefined : words.shift();
  const stray = words.find((word, at) => !word.startsWith('-') && /^(--[^=]+=|[^-])/.test(words[at - 1] ?? 'script'));
  if (stray)
    throw usageError(
      `cluv submit: ${JSON.stringify(stray)} is not an sbatch option.`,
      "Put the script straight after the cluster, and the program's arguments after --.",
    );
  const typed = { script, flags: parseOptions(words) };
  return { project, flags, target: operands[0] as string, typed, command: args.slice(dashes + 1) };
}

/** As one word, its value is taken for neither the cluster nor the script. */
function withMaxWaitJoined(words: string[]): string[] {
  const at = words.indexOf('--max-wait');
  if (at < 0) return words;
  return [...words.slice(0, at), `--max-wait=${words[at + 1] ?? ''}`, ...withMaxWaitJoined(words.slice(at + 2))];
}

function submission({ options }: Project, entries: Entry[], command: string[]): [JobRequest, Options] {
  const { tables, secrets } = placeTables(entries);
  const config = { ...options.config, jobs: { [JOB_TABLE]: { on_cluster: tables } } };
  return [
    { job: JOB_TABLE, on: Object.keys(tables), command },
    { ...options, config, env: { ...options.env, ...secrets } },
  ];
}
