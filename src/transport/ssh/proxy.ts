import { accessSync, chmodSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { shortHash } from '../../model/id.ts';
import { readTextIfAny, writeAtomically } from '../../system/files.ts';
import askpass from './askpass.sh?raw';
import ssh from './ssh.sh?raw';

/** A way to start ssh. */
export interface Launch {
  program: string;
  args: string[];
  env: NodeJS.ProcessEnv;
}

/**
 * Starts ssh so that the ssh of every jump host on the way behaves as it does.
 * With a `logFile` none of them asks or sends a password, and all report there. The scripts go in one of the `folders`.
 */
export function throughProxies(env: NodeJS.ProcessEnv, folders: string[], logFile: string | undefined): Launch {
  const folder = installScripts(folders);
  const path = env.PATH ?? '/usr/bin:/bin';
  const shared = { ...env, PATH: folder + delimiter + path, SORTIE_SSH_PATH: path, SORTIE_SSH_LOG: logFile };
  const launch = { program: '/bin/sh', args: [join(folder, 'ssh')], env: shared };
  if (!logFile) return launch;
  // An ssh with no terminal turns to SSH_ASKPASS only if there is a display.
  const unattended = {
    SSH_ASKPASS: join(folder, 'askpass'),
    SSH_ASKPASS_REQUIRE: undefined,
    DISPLAY: env.DISPLAY || 'none',
  };
  const args = [...launch.args, ...(env.DISPLAY ? [] : ['-x'])];
  return { ...launch, args, env: { ...shared, ...unattended } };
}

/** Takes the first folder in which programs can run, as /tmp may be mounted noexec. */
function installScripts([parent = '', ...others]: string[]): string {
  const folder = join(parent, `ssh-${shortHash(ssh, askpass)}`);
  for (const [name, text] of Object.entries({ ssh, askpass })) {
    if (readTextIfAny(join(folder, name)) !== text) writeAtomically(join(folder, name), text);
    chmodSync(join(folder, name), 0o700);
  }
  try {
    accessSync(join(folder, 'askpass'), constants.X_OK);
  } catch (error) {
    if (others.length === 0) throw error;
    return installScripts(others);
  }
  return folder;
}
