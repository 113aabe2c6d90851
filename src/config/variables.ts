import type { JobSpec, Secrets } from '../job/spec.ts';
import { readEnvFile } from './env-file.ts';
import type { Layer } from './layers.ts';
import { realPathIfAny } from './places.ts';

type Kind = 'secret' | 'path' | 'literal';

export type Variables = Pick<JobSpec, 'env' | 'paths' | 'envFiles' | 'secretNames'> & { secrets: Secrets };

/** Env files, `paths` and `env` share one set of names, and each name keeps only its latest value. */
export function resolveVariables(layers: Layer[]): Variables {
  const variables = new Map<string, { kind: Kind; value: string }>();
  const add = (kind: Kind, values: Map<string, string> | undefined) => {
    for (const [name, value] of values ?? []) variables.set(name, { kind, value });
  };
  for (const { env_file: files, paths, env } of layers) {
    for (const file of files?.value ?? [])
      add(
        'secret',
        files?.input.blame(() => readEnvFile(file)),
      );
    add('path', paths?.value);
    add('literal', env?.value);
  }
  const ofKind = (wanted: Kind) =>
    Object.fromEntries(
      [...variables].filter(([, { kind }]) => kind === wanted).map(([name, { value }]) => [name, value]),
    );
  const secrets = ofKind('secret');
  return {
    env: ofKind('literal'),
    paths: ofKind('path'),
    envFiles: envFilesOf(layers),
    secretNames: Object.keys(secrets),
    secrets,
  };
}

/** Real paths, because it is a link's target that holds the secrets and must stay out of the upload. */
export function envFilesOf(layers: Layer[]): string[] {
  return [...new Set(layers.flatMap((layer) => layer.env_file?.value ?? []).map(realPathIfAny))];
}
