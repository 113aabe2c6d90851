import { usageError } from '../../errors.ts';
import {
  configuration,
  dryRun,
  type Job,
  type JobRequest,
  type Options,
  type StoredSecret,
  submit,
  syncSecret,
} from '../../index.ts';
import { NameInUse } from '../../model/native-name.ts';
import type { RunaiSettings } from '../../model/runai-cluster.ts';
import { localPath } from '../../text/paths.ts';
import type { FrontEnd, Invocation, Outcome } from '../front-end.ts';
import { targetOf } from '../target.ts';
import { CLUSTER, podKeys, projectKeys, SITE_HABITS } from './cluster.ts';
import { readFlags } from './flags.ts';
import { requireTrusted } from './guards.ts';
import { checkedName, defaultName, requestOf } from './request.ts';
import { notesOnKept, readSecret } from './secret.ts';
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
  const own = configured(cluster, options);
  const site = { ...(!own && SITE_HABITS), ...projectKeys(settings) };
  const optionsWith = (keys: object): Options => ({
    ...options,
    config: { clusters: { [cluster]: { ...site, ...keys } } },
  });
  const secret = readSecret(settings, cwd, env);
  const syncs = flags.syncSecretOnly || !flags.skipSecretSync;
  for (const note of secret.notes) screen.say(note);
  const writeSecret = async (): Promise<StoredSecret> => {
    const values = { ...Object.fromEntries(secret.emptied.map((key) => [key, ''])), ...secret.values };
    const how = { ...optionsWith({}), values, keep: secret.kept, dryRun: flags.dry };
    const stored = await syncSecret(secret.name, { on: cluster }, how);
    for (const note of notesOnKept(secret, settings.file, stored.keys)) screen.say(note);
    const keys = Object.keys(secret.values).sort();
    const what = `the Secret ${secret.name} in ${site.namespace}, with ${keys.join(', ') || 'no values'}.`;
    if (flags.dry) screen.say(`Would write ${what}`);
    else screen.print(`Wrote ${what}\n`);
    return { ...stored, keys };
  };
  if (flags.syncSecretOnly) return { exitCode: 0, value: await writeSecret() };

  const keys = [...Object.keys(secret.values), ...secret.kept].sort();
  // As under csub.py, the workload and its log stay until the user deletes them.
  const forJob = optionsWith({ ...podKeys(settings, secret.name, keys), keep: true });
  const name = checkedName(flags.name || defaultName(settings.required('LDAP_USERNAME'), new Date()));
  // Only runai makes Services. On the other route, `sortie forward` carries the port.
  const servicePorts = flags.port && own?.route !== 'api' ? [flags.port] : undefined;
  const request = { ...requestOf(flags), servicePorts, on, name, nativeName: name };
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

function configured(name: string, options: Options): RunaiSettings | undefined {
  const cluster = configuration(options).clusters.get(name)?.cluster;
  if (cluster?.type === 'runai') return cluster.runai;
  if (!cluster && name === CLUSTER) return undefined;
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
        // Where the Secret is mounted, only the job's own shell has its keys as variables.
        request.includes('BASH_ENV=') ? `sortie shell ${name}` : `${runai('exec', 'exec')} -it -- zsh`,
        runai('delete', 'delete job'),
      ]
    : ['status', 'logs', 'shell', 'cancel'].map((verb) => `sortie ${verb} ${name}`);
  const forward = ports.length ? [`sortie forward ${name}`] : [];
  return `${[`Submitted ${name}, which sortie knows as ${id}. Next:`, ...next, ...forward].join('\n')}\n`;
}
