import { loadConfig } from '../../config/index.ts';
import { localPath } from '../../config/places.ts';
import { dryRun, type Job, type JobRequest, type Options, submit, syncSecret } from '../../index.ts';
import { usageError } from '../../job/errors.ts';
import { NameInUse } from '../../job/native-name.ts';
import type { FrontEnd, Invocation, Outcome } from '../front-end.ts';
import { targetOf } from '../target.ts';
import { CLUSTER, podKeys, projectKeys, SITE_HABITS } from './cluster.ts';
import { readFlags } from './flags.ts';
import { requireTrusted } from './guards.ts';
import { checkedName, defaultName, requestOf } from './request.ts';
import { readSecret } from './secret.ts';
import { Settings } from './settings.ts';

/** How many jobs may be given a default name in one second. */
const MOST_NAMESAKES = 50;

export const commands: Record<string, FrontEnd> = { csub };

async function csub({ args, screen, options }: Invocation): Promise<Outcome> {
  const flags = readFlags(args);
  const { cwd, env } = options;
  if (flags.envFile === '.env') requireTrusted(localPath(flags.envFile, cwd, env), options);
  const settings = new Settings(localPath(flags.envFile, cwd, env), {
    RUNAI_IMAGE: flags.image,
    SCRATCH_PVC: flags.pvc,
    RUNAI_SECRET_NAME: flags.secretName,
    LDAP_UID: flags.uid,
    LDAP_GID: flags.gid,
  });
  const { on, cluster } = targetOf('csub', env, CLUSTER);
  const site = { ...(!isConfigured(cluster, options) && SITE_HABITS), ...projectKeys(settings) };
  const optionsWith = (keys: object): Options => ({
    ...options,
    config: { clusters: { [cluster]: { ...site, ...keys } } },
  });
  const secret = readSecret(settings, cwd, env);
  const syncs = flags.syncSecretOnly || !flags.skipSecretSync;
  for (const note of secret.notes) screen.say(note);
  if (syncs && secret.withoutValue.length)
    screen.say(`${settings.file} has no value for ${secret.withoutValue.join(', ')}, so jobs get none.`);
  const writeSecret = async (): Promise<unknown> => {
    const how = { ...optionsWith({}), values: secret.values, force: true, dryRun: flags.dry };
    const stored = await syncSecret(secret.name, { on: cluster }, how);
    const what = `the Secret ${secret.name} in ${site.namespace}, with ${stored.keys.join(', ') || 'no keys'}.`;
    if (flags.dry) screen.say(`Would write ${what}`);
    else screen.print(`Wrote ${what}\n`);
    return stored;
  };
  if (flags.syncSecretOnly) return { exitCode: 0, value: await writeSecret() };

  const keys = [...Object.keys(secret.values), ...(syncs ? [] : secret.withoutValue)].sort();
  const forJob = optionsWith(podKeys(settings, secret.name, keys));
  const name = checkedName(flags.name || defaultName(settings.required('LDAP_USERNAME'), new Date()));
  const request = { ...requestOf(flags), on, name, nativeName: name };
  if (!flags.train && !request.interactive) screen.say('A job with workers is a training workload.');
  // The flags and settings are checked before the Secret is written.
  const planned = await dryRun(request, flags.dry ? forJob : { ...forJob, onNote: undefined });
  if (syncs) await writeSecret();
  if (flags.dry) {
    screen.print(planned.request);
    return { exitCode: 0, value: planned };
  }
  const job = await (flags.name ? submit(request, forJob) : submitUnderFreeName(request, forJob));
  screen.print(followUps(job, site.project, planned.request));
  return { exitCode: 0, value: job };
}

function isConfigured(name: string, options: Options): boolean {
  const type = loadConfig(options).clusters.get(name)?.cluster.type;
  if (type === 'runai' || (!type && name === CLUSTER)) return type !== undefined;
  throw usageError(`csub needs Run:ai, and ${name} is not such a cluster.`, 'Unset SORTIE_ON, or name one that is.');
}

async function submitUnderFreeName(request: JobRequest & { name: string }, options: Options): Promise<Job> {
  for (let count = 1; ; count++) {
    const name = count === 1 ? request.name : `${request.name}-${count}`;
    try {
      return await submit({ ...request, name, nativeName: name }, options);
    } catch (error) {
      if (count === MOST_NAMESAKES || !(error instanceof NameInUse)) throw error;
    }
  }
}

/** In the words of the generation of runai that `request` is for. A manifest makes no workload that runai must know. */
function followUps({ id, name, ports }: Job, project: string, request: string): string {
  const call = /^.*? (?:(workspace|training \w+) )?submit(?:-dist)? /.exec(request);
  const runai = (verb: string, inV1: string): string =>
    `runai ${call?.[1] ? `${call[1]} ${verb}` : inV1} ${name} -p ${project}`;
  const next = call
    ? [
        runai('describe', 'describe job'),
        runai('logs', 'logs'),
        `${runai('exec', 'exec')} -it -- zsh`,
        runai('delete', 'delete job'),
      ]
    : ['status', 'logs', 'shell', 'cancel'].map((verb) => `sortie ${verb} ${name}`);
  const forward = ports.length ? [`sortie forward ${name}`] : [];
  return `${[`Submitted ${name}, which sortie knows as ${id}. Next:`, ...next, ...forward].join('\n')}\n`;
}
