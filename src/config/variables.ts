import type { JobSpec, Secrets } from '../job/spec.ts';
import { readEnvFile } from './env-file.ts';
import type { Layer } from './layers.ts';
import type { Config } from './load.ts';
import { realPathIfAny } from './places.ts';
import { findSecret, readSecretFile } from './secrets.ts';

/** A `listed` variable is a secret that was asked for by name, unlike the rest of an env file. */
type Kind = 'secret' | 'listed' | 'path' | 'literal';

export type Variables = Pick<JobSpec, 'env' | 'paths' | 'envFiles' | 'secretNames'> & { secrets: Secrets };

/** Env files, secrets, `paths` and `env` share one set of names, and each name keeps only its latest value. */
export function resolveVariables(layers: Layer[], config: Config): Variables {
  const ofKind = gatherVariables(layers, config);
  const secrets = ofKind('secret', 'listed');
  return {
    env: ofKind('literal'),
    paths: ofKind('path'),
    envFiles: envFilesOf(layers),
    secretNames: Object.keys(secrets),
    secrets,
  };
}

/** Only the secrets that are asked for by name. */
export function resolveListedSecrets(layers: Layer[], config: Config): Secrets {
  return gatherVariables(layers, config)('listed');
}

/** The files that hold secrets. Real paths, because it is a link's target that must stay out of the upload. */
export function envFilesOf(layers: Layer[]): string[] {
  const files = layers.flatMap(({ env_file, secret_files }) => [
    ...(env_file?.value ?? []),
    ...[...(secret_files?.value.values() ?? [])].map(({ path }) => path),
  ]);
  return [...new Set(files.map(realPathIfAny))];
}

function gatherVariables(layers: Layer[], config: Config): (...kinds: Kind[]) => Record<string, string> {
  // A value is read only if it wins, so that a secret which a later layer replaces need not exist.
  const variables = new Map<string, { kind: Kind; read: () => string }>();
  const fromEnvFiles = new Map<string, string>();
  for (const { env_file: files, secret, secrets, secret_files, paths, env } of layers) {
    for (const [name, value] of files?.value.flatMap((file) => [...files.input.blame(() => readEnvFile(file))]) ?? []) {
      fromEnvFiles.set(name, value);
      variables.set(name, { kind: variables.get(name)?.kind === 'listed' ? 'listed' : 'secret', read: () => value });
    }
    for (const listed of [secrets, secret]) {
      for (const name of listed?.value ?? []) {
        variables.set(name, { kind: 'listed', read: () => findSecret(name, fromEnvFiles.get(name), config) });
      }
    }
    for (const [name, file] of secret_files?.value ?? []) {
      variables.set(name, { kind: 'listed', read: () => secret_files?.input.blame(() => readSecretFile(file)) ?? '' });
    }
    for (const [name, value] of paths?.value ?? []) variables.set(name, { kind: 'path', read: () => value });
    for (const [name, value] of env?.value ?? []) variables.set(name, { kind: 'literal', read: () => value });
  }
  return (...kinds) =>
    Object.fromEntries(
      [...variables].filter(([, { kind }]) => kinds.includes(kind)).map(([name, { read }]) => [name, read()]),
    );
}
