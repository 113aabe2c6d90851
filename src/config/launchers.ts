import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { usageError } from '../errors.ts';
import { type Call, callsInText, callsInWords, JOB_LAUNCHERS, NODE_LAUNCHERS } from '../model/launchers.ts';
import { askedPerNode, isSpread, type Placed, rankLayout, taskOption } from '../model/ranks.ts';
import type { JobSpec } from '../model/spec.ts';
import { readTextFile } from '../system/text-file.ts';
import { textsOf } from './command.ts';

const SCRIPT_BYTES = 256 * 1024;
const PLAIN = 'python train.py';

/** What a command starts, as far as its words and the project's scripts tell. */
export interface Launches {
  calls: Call[];
  /** The command, and each file that it names. */
  text: string;
}

export function findLaunches({ command, setup = '', env }: JobSpec, folder: string): Launches {
  if (command.kind === 'script') return { calls: [], text: '' };
  const texts = [textsOf(command).join(' '), setup, ...Object.keys(env)];
  const read = (name: string): string | undefined => {
    const text = readIfText(resolve(folder, name));
    if (text !== undefined) texts.push(text);
    return text;
  };
  const calls = command.kind === 'shell' ? callsInText(command.line, read) : callsInWords(command.argv, read);
  for (const { args } of calls.filter(({ program }) => program === 'python')) {
    const [name = ''] = args;
    read(name.endsWith('.py') ? name : `${name.replaceAll('.', '/')}.py`);
  }
  return { calls, text: texts.join('\n') };
}

/** Most words name no script. One that cannot be read is left to the job. */
function readIfText(path: string): string | undefined {
  try {
    const stat = statSync(path);
    return stat.isFile() && stat.size <= SCRIPT_BYTES ? readTextFile(path, 'script', SCRIPT_BYTES) : undefined;
  } catch {
    return undefined;
  }
}

export function jobLauncherIn({ calls }: Launches): Call | undefined {
  return calls.find(({ program }) => JOB_LAUNCHERS.includes(program));
}

export function nodeLauncherIn({ calls }: Launches): Call | undefined {
  return calls.find(({ program }) => NODE_LAUNCHERS.includes(program));
}

export function nameOf({ program, file }: Call): string {
  return file ? `${program} in ${file}` : program;
}

/** Refuses a job whose processes would not be one run. `job.spec.startsSteps` is not set yet. */
export function requireOneRun(job: Placed, launches: Launches): void {
  const [ofJob, ofNode] = [jobLauncherIn(launches), nodeLauncherIn(launches)];
  if (ofJob) checkJobLauncher(job, ofJob);
  if (ofNode) checkNodeLauncher(job, ofNode, launches);
  const alone = launches.calls.find(({ program, under }) => NODE_LAUNCHERS.includes(program) && !under);
  if (ofJob && alone && isSpread(job) && rankLayout(job).nodes !== 1) {
    throw usageError(
      `${nameOf(ofJob)} makes the command run once, but ${nameOf(alone)} must run on every node.`,
      `Take out ${ofJob.program}, or put the command in a batch script, where srun starts ${alone.program}.`,
    );
  }
  const python = launches.calls.find(({ program, under }) => program === 'python' && Boolean(under) === Boolean(ofJob));
  if (python && !ofNode) checkPython(job, python, launches);
}

function flagOf({ perGpu }: JobSpec): string {
  return perGpu ? '--per-gpu' : '--tasks-per-node';
}

function checkJobLauncher(job: Placed, call: Call): void {
  const { cluster, spec } = job;
  const own = cluster.type === 'slurm' ? ', or ask for its tasks with --sbatch=--ntasks-per-node=N' : '';
  if (askedPerNode(spec) && isSpread(job)) {
    throw usageError(
      `${flagOf(spec)} starts the ranks, and each would call ${nameOf(call)} to start them again.`,
      `Leave out ${call.program}${own}.`,
    );
  }
  if (cluster.type !== 'slurm' && isSpread(job)) {
    throw usageError(
      `${nameOf(call)} cannot reach the job's other nodes on ${cluster.name}, so each node would run a copy of its own.`,
      `Leave out ${call.program}, and add --per-gpu or --tasks-per-node N.`,
    );
  }
}

function checkNodeLauncher(job: Placed, call: Call, { text }: Launches): void {
  const { nodes, perNode, total = 0 } = rankLayout(job);
  const { program, args, under } = call;
  if (!under && (perNode ? perNode > 1 : total > (nodes ?? 1))) {
    const flag = askedPerNode(job.spec) ? flagOf(job.spec) : `--sbatch=--${taskOption(job)?.name}`;
    throw usageError(
      `${flag} starts several ranks on a node, and in each ${nameOf(call)} would start them again.`,
      `Leave out ${flag}, or run the program itself, as in: --per-gpu -- ${PLAIN}`,
    );
  }
  const isOnOneNode = /(^| )(-[Nn] ?|--(nodes|ntasks)[= ])1 /.test(under?.args.join(' ') ?? '');
  // A launcher that is given its node's place, as for a shard or a file of settings, runs on each node by design.
  const knowsNode = /NODE_RANK|SLURM_NODEID/.test(args.join(' ').replace(/--(machine|node)[-_]rank[= ]\S+/, ''));
  if (nodes === 1 || isOnOneNode || !isSpread(job) || (knowsNode && !under)) return;
  const has = (option: string): boolean => args.some((word) => new RegExp(`^--${option}(=|$)`).test(word));
  const refuse = (why: string, fix: string): Error =>
    usageError(`${nameOf(call)} ${why}, so the nodes would not form one run.`, `${fix}, or use: --per-gpu -- ${PLAIN}`);
  if (program === 'torchrun') {
    if (has('standalone')) throw refuse('has --standalone', 'Leave that out');
    if (/--nnodes[= ]1( |$)/.test(args.join(' '))) throw refuse('has --nnodes=1', 'Leave that out');
  }
  // Options in a variable may be the ones that are looked for.
  if (args.some((word) => /^\$\{?\w+(\[@\])?\}?$/.test(word)) && /(machine|node)[-_]rank|nnodes/.test(text)) return;
  if (program === 'torchrun') {
    if (under && !has('nnodes') && !text.includes('PET_NNODES'))
      throw refuse('has no --nnodes', `Leave out ${under.program}`);
  } else if (!has('(machine|node)[-_]rank') && !has('(hostfile|launcher|rdzv[-_]backend)')) {
    throw refuse(
      'is not told which node it is on',
      `Give it $NODE_RANK, $NNODES, $MASTER_ADDR and $MASTER_PORT in sh -c '...'`,
    );
  }
}

function checkPython(job: Placed, { under }: Call, { text }: Launches): void {
  const { cluster, spec } = job;
  const gpus = spec.gpus?.count ?? 0;
  const isCounted = askedPerNode(spec) || taskOption(job);
  if (!under) {
    // A program that reads its node's place starts the node's processes itself.
    if (isCounted || gpus <= 1 || !isSpread(job) || /NODE_RANK|SLURM_NODEID/.test(text)) return;
    throw usageError(
      `Each node would have one process for its ${gpus} GPUs, and most frameworks then use only one of them.`,
      'Add --per-gpu for a process on each GPU. If one process drives them all, add --tasks-per-node 1.',
    );
  }
  if (cluster.type !== 'slurm' || under.program !== 'srun') return;
  const namesTasks = under.args.some((word) => /^(-n\d*$|--n?tasks)/.test(word));
  if (gpus > 1 && !isCounted && !namesTasks) {
    throw usageError(
      `${nameOf(under)} would start one task for a node's ${gpus} GPUs, and Lightning would then train on a part of the data.`,
      'Leave out srun, and add --per-gpu. If one process drives them all, add --tasks-per-node 1.',
    );
  }
  // These read RANK, which srun does not set.
  if (
    isSpread(job) &&
    /^\s*(from|import) (transformers|accelerate)\b/m.test(text) &&
    !/RANK|SLURM_|lightning/.test(text)
  ) {
    throw usageError(
      `The tasks of ${nameOf(under)} get no RANK, so each would train a copy of its own.`,
      'Leave out srun, and add --per-gpu or --tasks-per-node N.',
    );
  }
}
