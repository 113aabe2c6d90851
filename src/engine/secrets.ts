import { loadConfig, resolveSecretSync, type SecretRequest } from '../config/index.ts';
import { type Options, withContext } from './context.ts';
import { reach } from './reach.ts';

export interface StoredSecret {
  name: string;
  cluster: string;
  keys: string[];
}

/** Creates or replaces a named, lasting secret on a cluster, with just the listed keys. Jobs name it in `secretsFrom`. */
export function syncSecret(
  name: string,
  request: SecretRequest = {},
  options: Options & { dryRun?: boolean } = {},
): Promise<StoredSecret> {
  return withContext(options, async (context) => {
    const config = loadConfig(options);
    const { cluster, secrets } = resolveSecretSync(config, name, request);
    if (!options.dryRun) await (await reach(context, config, cluster)).storeSecret(name, secrets, context.signal);
    return { name, cluster: cluster.name, keys: Object.keys(secrets) };
  });
}
