import { loadConfig, resolveSecretSync, type SecretRequest } from '../config/index.ts';
import { type Options, withContext } from './context.ts';
import { reach } from './reach.ts';

export interface StoredSecret {
  name: string;
  cluster: string;
  keys: string[];
}

export interface SecretOptions extends Options {
  dryRun?: boolean;
  /** Also replace a Secret that sortie did not make. */
  force?: boolean;
  /** The keys with their values, in place of any that the request or the configuration lists. */
  values?: Record<string, string>;
}

/** Creates or replaces a named, lasting secret on a cluster, with just the listed keys. Jobs name it in `secretsFrom`. */
export function syncSecret(
  name: string,
  request: SecretRequest = {},
  options: SecretOptions = {},
): Promise<StoredSecret> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    const { cluster, secrets } = resolveSecretSync(config, name, request, options.values);
    if (!options.dryRun)
      await (await reach(context, config, cluster)).storeSecret(name, secrets, context.signal, options.force);
    return { name, cluster: cluster.name, keys: Object.keys(secrets) };
  });
}
