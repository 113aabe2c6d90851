import { readdirSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { isPresent } from '../../config/places.ts';
import { formatOption } from '../../config/sbatch/options.ts';
import { readTomlFile } from '../../config/toml-file.ts';
import { isKind, usageError } from '../../job/errors.ts';
import { literalTemplate } from '../../job/shell-words.ts';
import { parseSlurmTime } from '../../job/units.ts';
import { listIfAny, unlessMissing } from '../../system/files.ts';
import type { Importer } from '../front-end.ts';
import { CLUSTER, OWN_SLURM } from './cluster.ts';
import { DEFAULTS, KINDS, type Known, SWITCHES } from './keys.ts';
import { lastValue, prepareScript, type Script } from './script.ts';
import { resolveSettings } from './settings.ts';
import { TEMPLATE } from './template.ts';

const CONFIGS = 'configs';

/** Every node runs this, so each puts a whole file in place. */
const RUN = [
  'folder={{dump_dir}}/{{job_name}}',
  'mkdir -p "$folder"',
  'cp "$SORTIE_PARAMS" "$folder/config.json.$NODE_RANK"',
  'mv "$folder/config.json.$NODE_RANK" "$folder/config.json"',
  'torchrun train.py "$folder"',
].join(' && ');

/** Directives that become job keys, or that sortie sets itself. */
const TRANSLATED =
  /^(job-name|nodes|partition|account|time|cpus-per-task|ntasks(-per-node)?|output|error|open-mode|parsable)$/;

export const importer: Importer = {
  find(folder, env) {
    if (!isPresent(join(folder, TEMPLATE)) && !isPresent(join(folder, 'maester'))) return [];
    const nested = unlessMissing(() => readdirSync(join(folder, CONFIGS), { recursive: true, encoding: 'utf8' })) ?? [];
    return [...listIfAny(folder), ...nested.map((name) => join(CONFIGS, name))]
      .map((name) => join(folder, name))
      .filter((file) => importer.recognises(file, env))
      .sort();
  },

  recognises(file) {
    if (!file.endsWith('.toml')) return false;
    try {
      return [...readTomlFile(file, {}).entries().keys()].some((key) => KINDS.has(key));
    } catch (error) {
      if (isKind(error, 'usage')) return false;
      throw error;
    }
  },

  convert(file, folder, env) {
    const path = resolve(folder, file);
    const { known } = resolveSettings({ configFile: path, allowedKeys: [], flags: [] }, folder, { HOME: env.HOME });
    const script = isPresent(join(folder, TEMPLATE)) ? prepareScript(folder, known) : undefined;
    const job = {
      on: CLUSTER,
      name: known.job_name,
      run: RUN,
      workdir: literalTemplate(resolve(folder)),
      image: known.container && literalTemplate(known.container),
      ...(script ? requestOfScript(script) : requestOfSettings(known)),
      must_exist: known.dataset.data_dirs.map((data) => literalTemplate(resolve(folder, data))),
      // The file itself, so that its numbers keep their spelling and none of its values is copied.
      params: [DEFAULTS, relative(folder, path)],
    };
    const given = Object.entries(job).filter(([, value]) => (Array.isArray(value) ? value.length : value));
    const config = { ...OWN_SLURM, jobs: { [tableName(path, folder)]: Object.fromEntries(given) } };
    return { config, leftOut: leftOut(known, script, basename(path), env) };
  },
};

/** `configs/gemma3/12b.toml` gives `gemma3-12b`. */
function tableName(path: string, folder: string): string {
  const inConfigs = relative(join(folder, CONFIGS), path);
  return (inConfigs.startsWith('..') ? basename(path) : inConfigs).replace(/\.toml$/, '').replace(/[^\w-]+/g, '-');
}

function requestOfScript({ directives, nodes, gpus }: Script) {
  const value = (name: string): string | undefined => lastValue(directives, name);
  const passed = directives.filter(({ name }) => !TRANSLATED.test(name));
  // A type of GPU, or another resource beside them, stays in Slurm's own words.
  const plainGpus = passed.find((option) => /^--(gpus-per-node=|gres=gpu:)\d+$/.test(formatOption(option)));
  const tasks = Number(value('ntasks-per-node') ?? 1);
  return {
    nodes,
    gpus: plainGpus && gpus && gpus / nodes,
    cpus: Number(value('cpus-per-task')) * tasks,
    queue: value('partition'),
    account: value('account'),
    time: duration(value('time')),
    sbatch: passed.filter((option) => option !== plainGpus).map(formatOption),
  };
}

function requestOfSettings(known: Known) {
  const { num_nodes: nodes, partition: queue, account } = known;
  const degrees =
    known.data_parallel_shard_degree * known.data_parallel_replicate_degree * known.tensor_parallel_degree;
  const gpus = degrees > 0 && degrees % nodes === 0 ? degrees / nodes : undefined;
  return { nodes, gpus, queue, account, time: duration(known.time) };
}

/** In Slurm a bare number is minutes, and zero is no limit. */
function duration(slurmTime: string | undefined): string | undefined {
  if (!slurmTime || /^(unlimited|infinite|-1)$/i.test(slurmTime)) return undefined;
  const seconds = parseSlurmTime(slurmTime);
  if (seconds === undefined)
    throw usageError(`maester: The time ${JSON.stringify(slurmTime)} is not a Slurm time.`, 'Write D-H:M:S.');
  if (seconds === 0) return undefined;
  return seconds % 3600 ? `${Math.ceil(seconds / 60)}m` : `${seconds / 3600}h`;
}

function leftOut(known: Known, script: Script | undefined, file: string, env: NodeJS.ProcessEnv): string[] {
  const variables = Object.keys(env).filter((name) => /^SUBMIT_/i.test(name));
  return [
    script
      ? `The shell lines of ${TEMPLATE}: the job runs torchrun in the image. Put their exports in env or paths, their mounts in binds, and other steps in setup.`
      : `${TEMPLATE}, which is not here: the job has a GPU for each rank, and no other sbatch option.`,
    `Later changes to num_nodes, partition, account, time and container in ${file}: the job table has its own keys for them.`,
    "The logs/ folder: use sortie logs. The trainer's own files stay in the job folder.",
    'The questions and the check of parallelism: confirm = true asks before each submission.',
    ...SWITCHES.filter((key) => key in known).map(
      (key) => `${key}: take it out of ${file}, as the trainer would reject it. It is a flag of sortie run.`,
    ),
    ...(variables.length ? [`${variables.sort().join(', ')}: use --set KEY=VALUE, or SORTIE_PARAM_KEY.`] : []),
  ];
}
