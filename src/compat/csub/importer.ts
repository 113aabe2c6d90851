import { join } from 'node:path';
import { isFile } from '../../system/local-paths.ts';
import { readTextFile } from '../../system/text-file.ts';
import { quoteAll } from '../../text/shell-words.ts';
import type { Converted, Importer } from '../front-end.ts';
import { CLUSTER, podKeys, projectKeys, SITE_HABITS } from './cluster.ts';
import { notesOnKept, readSecret } from './secret.ts';
import { Settings } from './settings.ts';

/** Many programs have a `.env`. */
function recognises(file: string): boolean {
  return /^\s*(export\s+)?(RUNAI_PROJECT|RUNAI_IMAGE|LDAP_USERNAME)\s*=/m.test(readTextFile(file, 'file', 1024 ** 2));
}

export const importer: Importer = {
  find: (folder) => [join(folder, '.env')].filter((file) => isFile(file) && recognises(file)),
  recognises,
  convert: (files, folder, env) => files.map((file) => convert(file, folder, env)),
};

function convert(file: string, folder: string, env: NodeJS.ProcessEnv): Converted {
  const settings = new Settings(file);
  const secret = readSecret(settings, folder, env);
  const { name, values, kept, notes } = secret;
  // `secret sync` would take out the keys that the jobs of csub.py need.
  const store = ['sortie', 'compat', 'csub', '--sync-secret-only', '--env-file', file];
  const keys = [...Object.keys(values), ...kept];
  const cluster = { ...projectKeys(settings), ...SITE_HABITS, ...podKeys(settings, name, keys) };
  const unused = settings.unasked();
  return {
    file,
    config: {
      clusters: { [CLUSTER]: cluster },
      jobs: { [CLUSTER]: { on: CLUSTER, sync: 'none', interactive: true, time: '12h' } },
    },
    leftOut: [
      ...(keys.length ? [`The secret values. To store or refresh them: ${quoteAll(store)}`] : []),
      ...notes,
      ...notesOnKept(secret, file),
      ...(unused.length ? [`${unused.join(', ')}, which a csub job does not get either.`] : []),
      "zsh's start-up. A command that needs it can be: zsh -c 'source ~/.zshrc; ...'",
    ],
  };
}
