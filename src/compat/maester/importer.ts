import { readdirSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { isKind, type SortieError, usageError } from '../../errors.ts';
import { sbatch } from '../../index.ts';
import { listIfAny, unlessMissing } from '../../system/files.ts';
import { isPresent } from '../../system/local-paths.ts';
import { readTomlFile } from '../../system/toml-file.ts';
import { literalTemplate } from '../../text/shell-words.ts';
import { parseSlurmTime } from '../../text/units.ts';
import type { Converted, Importer } from '../front-end.ts';
import { CLUSTER, OWN_SLURM } from './cluster.ts';
import { askConfigClass, CONFIG_PY } from './config-class.ts';
import { ConfigFile } from './config-file.ts';
import { readConfigSource, requireTrusted } from './guards.ts';
import type { Known } from './known.ts';
import { prepareScript, readTemplate, type Script } from './script.ts';
import { runOf, type Settings, settingsOf } from './settings.ts';
import { fieldsIn, TEMPLATE } from './template.ts';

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
    if (!isPresent(join(folder, CONFIG_PY))) return [];
    const nested = unlessMissing(() => readdirSync(join(folder, CONFIGS), { recursive: true, encoding: 'utf8' })) ?? [];
    return [...listIfAny(folder), ...nested.map((name) => join(CONFIGS, name))]
      .map((name) => join(folder, name))
      .filter((file) => importer.recognises(file, env, folder))
      .sort();
  },

  /** By the text of config.py, which may not run before it is trusted. */
  recognises(file, _env, project) {
    if (!file.endsWith('.toml')) return false;
    const annotated = [...(readConfigSource(project) ?? '').matchAll(/^[ \t]+(\w+) *: *\S/gm)].map(([, name]) => name);
    try {
      return [...readTomlFile(file, {}).entries().keys()].some((key) => annotated.includes(key));
    } catch (error) {
      if (isKind(error, 'usage')) return false;
      throw error;
    }
  },

  convert(paths, folder, env, areNamed) {
    requireTrusted(folder, env);
    const template = isPresent(join(folder, TEMPLATE)) ? readTemplate(folder) : undefined;
    const givens = paths.map((path) => ({ args: [], file: new ConfigFile(path) }));
    // A job table is kept, and must not hold what this shell happens to have.
    const lasting = Object.fromEntries(Object.entries(env).filter(([name]) => !/^SUBMIT_/i.test(name)));
    const request = { runs: givens.map(runOf), fields: fieldsIn(template ?? ''), help: false };
    const reply = askConfigClass(request, { cwd: folder, env: lasting });

    const refused: SortieError[] = [];
    const converted = givens.flatMap((given, index) => {
      try {
        const settings = settingsOf(given, reply, index, lasting);
        const script = template === undefined ? undefined : prepareScript(template, settings.fields, folder);
        return convert(given.file, settings, script, folder, env);
      } catch (error) {
        // A repository keeps config files of other branches, and of earlier days.
        if (areNamed || !isKind(error, 'usage')) throw error;
        refused.push(usageError(`${given.file.path} cannot be imported:\n${error.message}`, error.hint));
        return [];
      }
    });
    const last = converted.at(-1);
    if (!last) throw refused[0];
    last.leftOut.push(...refused.map(({ message }) => message.split('\n', 2).join(' ')));
    return converted;
  },
};

function convert(
  file: ConfigFile,
  { known }: Settings,
  script: Script | undefined,
  folder: string,
  env: NodeJS.ProcessEnv,
): Converted {
  const job = {
    on: CLUSTER,
    name: known.jobName,
    run: RUN,
    workdir: literalTemplate(resolve(folder)),
    image: known.container && literalTemplate(known.container),
    ...(script ? requestOfScript(script) : requestOfSettings(known)),
    must_exist: known.dataDirs?.map((data) => literalTemplate(resolve(folder, data))),
    // No other default is copied, so config.py goes on deciding them.
    params: [{ dump_dir: known.dumpDir, job_name: known.jobName }, relative(folder, file.path)],
  };
  const given = Object.entries(job).filter(([, value]) => (Array.isArray(value) ? value.length : value));
  const config = { ...OWN_SLURM, jobs: { [tableName(file.path, folder)]: Object.fromEntries(given) } };
  return { file: file.path, config, leftOut: leftOut(file, script, env) };
}

/** `configs/gemma3/12b.toml` gives `gemma3-12b`. */
function tableName(path: string, folder: string): string {
  const inConfigs = relative(join(folder, CONFIGS), path);
  return (inConfigs.startsWith('..') ? basename(path) : inConfigs).replace(/\.toml$/, '').replace(/[^\w-]+/g, '-');
}

function requestOfScript({ directives, nodes, gpus }: Script) {
  const value = (name: string): string | undefined => sbatch.valueIn(directives, name);
  const passed = directives.filter(({ name }) => !TRANSLATED.test(name));
  // A type of GPU, or another resource beside them, stays in Slurm's own words.
  const plainGpus = passed.find((option) => /^--(gpus-per-node=|gres=gpu:)\d+$/.test(sbatch.formatOption(option)));
  const tasks = Number(value('ntasks-per-node') ?? 1);
  return {
    nodes,
    gpus: plainGpus && gpus && gpus / nodes,
    cpus: Number(value('cpus-per-task')) * tasks,
    queue: value('partition'),
    account: value('account'),
    time: duration(value('time')),
    sbatch: passed.filter((option) => option !== plainGpus).map(sbatch.formatOption),
  };
}

function requestOfSettings({ nodes = 1, partition: queue, account, time, degrees }: Known) {
  const ranks = degrees ? degrees.shard * degrees.replicate * degrees.tensor : 0;
  const gpus = ranks > 0 && ranks % nodes === 0 ? ranks / nodes : undefined;
  return { nodes, gpus, queue, account, time: duration(time) };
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

function leftOut(configFile: ConfigFile, script: Script | undefined, env: NodeJS.ProcessEnv): string[] {
  const file = basename(configFile.path);
  const variables = Object.keys(env).filter((name) => /^SUBMIT_/i.test(name));
  return [
    script
      ? `The shell lines of ${TEMPLATE}: the job runs torchrun in the image. Put their exports in env or paths, their mounts in binds, and other steps in setup.`
      : `${TEMPLATE}, which is not here: the job has a GPU for each rank, and no other sbatch option.`,
    `Later changes to num_nodes, partition, account, time and container in ${file} or ${CONFIG_PY}, and to dump_dir and job_name in the latter: the job table has its own keys for them.`,
    `A whole config.json: the trainer takes the keys that ${file} lacks from ${CONFIG_PY}, as it is when the job starts.`,
    "The logs/ folder: use sortie logs. The trainer's own files stay in the job folder.",
    'The questions and the check of parallelism: confirm = true asks before each submission.',
    ...['dry_run', 'validate_only']
      .filter((key) => configFile.entry(key))
      .map((key) => `${key}: take it out of ${file}, as the trainer would reject it. It is a flag of sortie run.`),
    ...(variables.length ? [`${variables.sort().join(', ')}: use --set KEY=VALUE, or SORTIE_PARAM_KEY.`] : []),
  ];
}
