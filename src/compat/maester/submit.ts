import { dirname, join } from 'node:path';
import { isKind, isSetback, SortieError } from '../../errors.ts';
import { dryRun, type Job, type JobRequest, submit } from '../../index.ts';
import { countOf } from '../../text/format.ts';
import { literalTemplate, quote } from '../../text/shell-words.ts';
import type { Invocation, Outcome } from '../front-end.ts';
import { targetOf } from '../target.ts';
import { check } from './checks.ts';
import { CLUSTER, OWN_SLURM } from './cluster.ts';
import { type CommandLine, HELP, readCommandLine } from './command-line.ts';
import { askConfigClass, type Checkout } from './config-class.ts';
import { type Contents, JobFolder } from './job-folder.ts';
import { Questions } from './questions.ts';
import { prepareScript, readTemplate } from './script.ts';
import { resolveSettings } from './settings.ts';
import { fieldsIn, TEMPLATE } from './template.ts';

/** For a question that is declined, and a check that fails. */
const STOPPED = 1;

/** maester's `submit.py`. */
export async function maester(invocation: Invocation): Promise<Outcome> {
  const line = readCommandLine(invocation.args);
  if (line.help) return help(invocation);
  const questions = new Questions(invocation.screen, line.yes, invocation.options.signal);
  try {
    return await converse(invocation, line, questions);
  } finally {
    questions.close();
  }
}

/** Away from a checkout, there is still the part that is sortie's. */
function help(invocation: Invocation): Outcome {
  invocation.screen.print(HELP);
  try {
    const { help: text } = askConfigClass({ runs: [], fields: [], help: true }, checkoutOf(invocation));
    // Its first paragraph names every flag once more.
    invocation.screen.print(text.slice(text.indexOf('\n\n') + 1));
  } catch (error) {
    if (!isSetback(error)) throw error;
    invocation.screen.say([`sortie: ${error.message}`, error.hint].filter(Boolean).join('\n'));
  }
  return { exitCode: 0 };
}

function checkoutOf({ screen, options: { cwd, env } }: Invocation): Checkout {
  const onOutput = (stdout: string, stderr: string): void => {
    if (stdout) screen.print(stdout.endsWith('\n') ? stdout : `${stdout}\n`);
    if (stderr.trim()) screen.say(stderr.trimEnd());
  };
  return { cwd, env, onOutput };
}

async function converse(invocation: Invocation, line: CommandLine, questions: Questions): Promise<Outcome> {
  const { screen, options } = invocation;
  const template = readTemplate(options.cwd);
  const { known, configJson, fields, notes } = resolveSettings(line, fieldsIn(template), checkoutOf(invocation));
  const script = prepareScript(template, fields, options.cwd);
  const contents = { known, script, configJson };
  const declined = (): Outcome => {
    screen.print('The answer was not y, so nothing was written or submitted.\n');
    return { exitCode: STOPPED };
  };

  screen.print(`${configJson}\n`);
  for (const note of notes) options.onNote?.(note);
  if (!(await questions.accepts('\nCheck these settings?'))) return declined();
  const { problems, warnings } = check(known, script, options.cwd);
  for (const warning of warnings) options.onNote?.(warning);
  if (problems.length || known.validateOnly) {
    const listed = problems.map((problem) => `- ${problem}\n`).join('');
    screen.print(listed ? `The settings are not valid:\n${listed}` : 'The settings are valid.\n');
    return { exitCode: listed ? STOPPED : 0, value: { ok: !listed, problems } };
  }

  screen.print(summaryOf(contents));
  if (!known.dryRun && !(await questions.accepts('\nSubmit the job?'))) return declined();
  const folder = new JobFolder(contents, options);
  if (folder.exists && !(await questions.accepts(`${folder.name} already exists. Use it again?`))) return declined();
  questions.close();

  if (known.dryRun) {
    await folder.writeThen(async () => {});
    screen.print(`Wrote ${folder.name}. To submit it: sbatch ${quote(join(folder.name, 'slurm.sh'))}\n`);
    return { exitCode: 0, value: { folder: dirname(folder.scriptPath) } };
  }
  const job = await submitFolder(folder, options).catch(withOwnHint);
  screen.say(`Wrote ${folder.name}. To follow the job: sortie logs -f ${job.id}`);
  screen.print(`Submitted job ${job.nativeId ?? job.id}\n`);
  return { exitCode: 0, value: job };
}

function summaryOf({ known, script }: Contents): string {
  const gpus = script.gpus === undefined ? '' : ` (${countOf(script.gpus, 'GPU')})`;
  const { shard, replicate, tensor } = known.degrees ?? {};
  const lines = [
    `Name: ${known.jobName}`,
    known.model && `Model: ${known.model}`,
    `Nodes: ${script.nodes}${gpus}`,
    known.degrees && `Parallelism: ${shard} shard x ${replicate} replicate x ${tensor} tensor`,
    known.batchSize && `Batch size: ${known.batchSize} per GPU`,
  ];
  return `\n${lines.filter(Boolean).join('\n')}\n`;
}

async function submitFolder(folder: JobFolder, given: Invocation['options']): Promise<Job> {
  const { on, cluster } = targetOf('maester', given.env, CLUSTER);
  const isOwn = cluster === CLUSTER;
  // The user has agreed already.
  const options = { ...given, config: isOwn ? OWN_SLURM : undefined, confirm: () => true };
  const names = { name: folder.jobName, nativeName: folder.jobName };
  const request: JobRequest = { on, sync: 'none', workdir: literalTemplate(given.cwd), ...names };
  // Finds a mistake in the name or in sortie's own configuration while the folder is still untouched.
  await dryRun({ ...request, command: ['true'] }, { ...options, onNote: undefined });
  return folder.writeThen(async () => {
    const script = folder.scriptPath;
    // Nothing is uploaded, so a cluster that is not this machine must see the same disk.
    const mustExist = isOwn ? undefined : [literalTemplate(script)];
    const job = await submit({ ...request, script, mustExist }, options);
    folder.record(job);
    return job;
  });
}

/** The usual hint names `sortie check`, which knows only the clusters in the user's files. */
function withOwnHint(error: unknown): never {
  if (!isKind(error, 'rejected')) throw error;
  throw new SortieError('rejected', error.message, `Check partition, account, time and the directives of ${TEMPLATE}.`);
}
