import { loadConfig, resolveSecretSync, type SecretRequest } from '../config/index.ts';
import { usageError } from '../errors.ts';
import { variableName } from '../text/readers.ts';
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
  /**
   * For a Kubernetes Secret that other programs write too: its other keys stay, and these are added empty if it lacks
   * them. The result's `keys` are then all that have a value.
   */
  keep?: string[];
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
    const stored = { name, cluster: cluster.name, keys: Object.keys(secrets) };
    const defaults = options.keep && Object.fromEntries(options.keep.map((key) => [variableName(key), '']));
    if (options.dryRun) return stored;
    const backend = await reach(context, config, cluster);
    if (!defaults) return backend.secrets.storeSecret(name, secrets, context.signal, options.force).then(() => stored);
    if (!backend.secrets.mergeSecret)
      throw usageError(`${cluster.name} can only replace a secret whole.`, 'Leave out keep.');
    return { ...stored, keys: await backend.secrets.mergeSecret(name, secrets, defaults, context.signal) };
  });
}
