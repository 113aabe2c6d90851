import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { usageError } from '../../errors.ts';
import type { ConfigTables, LoadRequest } from '../../index.ts';
import type { WorkloadKind } from '../../model/runai-cluster.ts';
import type { Invocation } from '../front-end.ts';
import { clusterWith, USUAL_PROJECT } from './cluster.ts';
import { amount, readInput, scriptCommand, typeOption, wholeNumber } from './flags.ts';
import { requireTrusted } from './guards.ts';
import { IMAGE, manifestOf, VOLUME, type Wish } from './template.ts';

interface Flags {
  workloadType: WorkloadKind;
  numWorkloads?: number;
  numProcesses: number;
  delay: number;
  numWorkers: number;
  numGpus: number;
  project?: string;
  pvc?: boolean;
}

interface Translation {
  request: LoadRequest;
  config: ConfigTables;
  /** The flags that were given and change nothing, each with the reason. */
  warnings: string[];
}

/** The submitter's command line, settings and templates as a load test. */
export async function requestOf(invocation: Invocation): Promise<Translation> {
  const { cwd, env } = invocation.options;
  const command = scriptCommand(
    'scale-test',
    'Submits workloads to Run:ai. See also: scale-test sample, scale-test plot',
  )
    .addOption(typeOption().default('training'))
    .allowExcessArguments()
    .option('-n, --num-workloads <n>', 'how many to submit (required)', wholeNumber(1))
    .option('-p, --num-processes <n>', 'how many to submit at once', wholeNumber(1), 8)
    .option('--delay <seconds>', "from one batch's start to the next one's", amount, 0)
    .option('--num-workers <n>', 'the workers of a distributed workload', wholeNumber(0), 1)
    .option('-g, --num-gpus <n>', 'for each pod', amount, 1)
    .option('--project <name>', 'the Run:ai project (default: project-0)')
    .option('--pvc', 'give each workload an ephemeral volume');
  const { flags, settings, toolDir, dir } = readInput<Flags>(command, invocation);
  if (command.args.length)
    throw usageError(
      `scale-test: the submitter takes only flags, and got ${JSON.stringify(command.args[0])}.`,
      'For the other scripts, write `sample` or `plot` before any flag.',
    );
  if (!flags.numWorkloads) throw usageError('scale-test: --num-workloads is missing.', 'Add -n N.');
  const { workloadType: type, numGpus: gpus, numWorkers: workers, numProcesses: batch, delay } = flags;
  const project = projectName(flags.project ?? settings.text('DEFAULT_PROJECT') ?? USUAL_PROJECT);
  const wish = { type, project, gpus, workers, hasVolume: Boolean(flags.pvc) };
  const test = {
    ...{ out: dir, count: flags.numWorkloads, namePrefix: 'j-', submitOnly: true, setAside: true },
    ...(delay ? { rate: batch / delay, burst: batch } : { concurrency: batch }),
  };
  const site = { project, namespace: `runai-${project}` };
  const unused = (key: keyof Flags, flag: string, reason: string): string[] =>
    command.getOptionValueSource(key) === 'cli' ? [`${flag} has no effect, as ${reason}.`] : [];

  // The original finds these beside its script, wherever it is started.
  const missing = (...files: string[]): string[] => {
    const absent = files.filter((file) => !existsSync(join(toolDir, file)));
    const fix = "If you have edited the tool's own, give its folder in --tool-dir.";
    return absent.length ? [`${toolDir} has no ${absent.join(' or ')}, so the original's defaults hold. ${fix}`] : [];
  };

  if (settings.isOn('SUBMIT_USING_KUBECTL') ?? true) {
    const { manifest, lacks } = await manifestOf(toolDir, wish);
    const warnings = [
      ...missing('settings.py', `yaml/${type}.yaml`, ...(wish.hasVolume ? ['yaml/pvc.yaml'] : [])),
      ...(lacks.gpus ? unused('numGpus', '--num-gpus', 'the template has no NUM_GPUS') : []),
      ...(lacks.workers
        ? unused('numWorkers', '--num-workers', `the ${type} template has no NUM_WORKERS_PLACEHOLDER`)
        : []),
    ];
    const namespace = (manifest.object.metadata as { namespace?: unknown } | undefined)?.namespace ?? site.namespace;
    const { on, clusters } = clusterWith(env, { ...site, namespace, route: 'api' });
    return { request: { ...test, on, manifest }, config: { clusters }, warnings };
  }
  const program = settings.text('RUNAI_CLI_PATH') ?? 'runai';
  requireTrusted(toolDir, program, invocation.options);
  // The usual value leaves a configured cluster its own command.
  const named = program !== 'runai' && { command: /^[^~].*\//.test(program) ? resolve(cwd, program) : program };
  const { on, clusters } = clusterWith(env, { ...site, route: 'cli', ...named });
  const defaults = { image: IMAGE, pull_policy: 'IfNotPresent', shm: false };
  const warnings = type === 'distributed' ? [] : unused('numWorkers', '--num-workers', `the type is ${type}`);
  return { request: { ...test, on, ...sleeperOf(wish) }, config: { clusters, defaults }, warnings };
}

function sleeperOf({ type, gpus, workers, hasVolume }: Wish): Partial<LoadRequest> {
  if (type === 'distributed' && !workers)
    throw usageError('Through runai, a distributed workload needs a worker.', 'Give --num-workers 1 or more.');
  const volumes = hasVolume ? { [VOLUME.path]: { size: VOLUME.size, class: VOLUME.storageClass } } : undefined;
  // The workers come on top of the master.
  return { type, sleep: 'infinity', gpus, nodes: type === 'distributed' ? workers + 1 : 1, volumes };
}

function projectName(name: string): string {
  if (/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(name)) return name;
  throw usageError(
    `${JSON.stringify(name)} is not a project's name.`,
    'Give --project one of lower-case letters, digits and dashes.',
  );
}
