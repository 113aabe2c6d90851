import { createHmac, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { readSecretsAgain } from '../../config/index.ts';
import { isKind } from '../../errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Fingerprint, JobRecord } from '../../model/record.ts';
import type { Submission } from '../../model/run.ts';
import type { Secrets } from '../../model/spec.ts';
import { Context } from '../context.ts';

/** These describe a terminal or a login and not a job, and no later session could have them again. */
const OF_THE_SESSION = new RegExp(
  `^(${[
    '_|SHLVL|PWD|OLDPWD|PS[0-4]|LINES|COLUMNS|TTY|GPG_TTY|GPG_AGENT_INFO|KRB5CCNAME|MOTD_SHOWN|SORTIE_HOME',
    '(SSH|TERM|COLOR|TMUX|ZELLIJ|ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME|VTE|VSCODE|WT|XPC)(_\\w*|TERM)?',
    'STY|WINDOW|WINDOWID|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|SESSION_MANAGER|DBUS_SESSION_BUS_ADDRESS|GIT_ASKPASS',
    'XDG_(SESSION_\\w+|SEAT\\w*|VTNR|ACTIVATION_TOKEN)|DESKTOP_STARTUP_ID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID',
    'MANAGERPID|SECURITYSESSIONID|LaunchInstanceID|WSL_INTEROP|DIRENV_\\w+|\\w+_SESSION(_ID|_KEY)?',
  ].join('|')})$`,
);
/** These choose the identity that a kubeconfig's plugin logs in with. */
const CHOOSES_IDENTITY = /^(HOME|AWS_(PROFILE|CONFIG_FILE|ACCESS_KEY_ID)|CLOUDSDK_\w+|AZURE_CONFIG_DIR)$/;
const SHOWN_NAMES = 8;

/** What a keeper sends a job with. */
export interface Provisions {
  context: Context;
  secrets: Secrets;
}

/** `secrets` has one entry for each of a race's lanes, or for the one job. */
export function takeFingerprint({ env, places }: Context, secrets: Secrets[]): Fingerprint {
  const salt = randomBytes(16).toString('hex');
  const digests = (values: NodeJS.ProcessEnv): Record<string, string> => {
    const names = Object.keys(values).filter((name) => values[name] !== undefined);
    return Object.fromEntries(names.map((name) => [name, digest(salt, name, values[name])]));
  };
  return {
    salt,
    variables: digests(only(env, (name) => !OF_THE_SESSION.test(name))),
    programs: digests(programsOn(env, places.cwd)),
    secrets: secrets.map(digests),
  };
}

/**
 * Rebuilds what a job was submitted with, for a keeper that a later command has briefed with its own environment.
 * Variables that the submission did not have are dropped. If a value is not the same, this says what the job needs.
 */
export async function recoverProvisions(
  context: Context,
  { fingerprint, project }: JobRecord,
  { cluster, spec }: Pick<Submission, 'cluster' | 'spec'>,
  { callersProject, lane = 0 }: { callersProject: string; lane?: number },
): Promise<Provisions | { needs: string }> {
  const { env } = context;
  // A record of format 1 has no fingerprint.
  if (!fingerprint && callersProject !== project) return { needs: `It needs a sortie command in ${project}.` };
  const differing = (recorded: Record<string, string> = {}, values: NodeJS.ProcessEnv): string[] =>
    Object.keys(recorded).filter((name) => digest(fingerprint?.salt ?? '', name, values[name]) !== recorded[name]);
  const changed = differing(fingerprint?.variables, env);
  const isOriginal = (name: string): boolean =>
    !fingerprint || OF_THE_SESSION.test(name) || (name in fingerprint.variables && !changed.includes(name));

  const program = programOf(cluster);
  // Before the backend runs that program.
  if (program && differing(fingerprint?.programs, programsOn(env, context.places.cwd)).includes(program))
    return { needs: needsText(['PATH']) };

  let secrets: Secrets;
  try {
    secrets = readSecretsAgain(spec, { project, env: only(env, isOriginal) });
  } catch (error) {
    if (!isKind(error, 'usage')) throw error;
    const exported = changed.filter((name) => spec.secretNames.includes(name));
    return { needs: exported.length ? needsText(exported) : `It needs its secrets. ${error.message}` };
  }
  const isInherited = await (await context.backend(cluster)).connection.passesEnvironment?.();
  const matters = (name: string): boolean => isInherited || directsAccess(cluster, name);
  const lacking = new Set([...differing(fingerprint?.secrets[lane], secrets), ...changed.filter(matters)]);
  if (lacking.size) return { needs: needsText([...lacking]) };
  const original = only(env, (name) => isOriginal(name) || !matters(name));
  return { context: new Context({ ...context.options, env: original }), secrets };
}

function needsText(names: string[]): string {
  const more = names.length > SHOWN_NAMES ? ` and ${names.length - SHOWN_NAMES} more` : '';
  return `It needs a sortie command that has ${names.slice(0, SHOWN_NAMES).join(', ')}${more} as at its submission.`;
}

/** A record names its kubeconfig once the cluster has been surveyed, which a race's lane has not. */
function directsAccess(cluster: Cluster, name: string): boolean {
  if (cluster.type !== 'kubernetes' && cluster.type !== 'runai') return false;
  return CHOOSES_IDENTITY.test(name) || (name === 'KUBECONFIG' && !cluster.kubeconfig);
}

function programOf(cluster: Cluster): string | undefined {
  return 'ssh' in cluster ? cluster.ssh && 'ssh' : cluster.type === 'runai' ? 'runai' : undefined;
}

/** Where PATH leads for the programs that reach a cluster. The rest of it changes with each virtual environment. */
function programsOn({ PATH = '' }: NodeJS.ProcessEnv, cwd: string): NodeJS.ProcessEnv {
  const find = (program: string): string | undefined =>
    PATH.split(delimiter)
      .map((folder) => resolve(cwd, folder, program))
      .find(existsSync);
  return { ssh: find('ssh'), runai: find('runai') };
}

function only(env: NodeJS.ProcessEnv, isKept: (name: string) => boolean): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => isKept(name)));
}

function digest(salt: string, name: string, value: string | undefined): string {
  return createHmac('sha256', salt)
    .update(JSON.stringify([name, value]))
    .digest('hex')
    .slice(0, 32);
}
