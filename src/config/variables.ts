import { scryptSync } from 'node:crypto';
import { usageError } from '../errors.ts';
import type { JobSpec, SecretSource, Secrets } from '../model/spec.ts';
import { realPathIfAny } from '../system/local-paths.ts';
import type { Config } from './config.ts';
import { readEnvFile } from './env-file.ts';
import { gathered, type Layer } from './layers.ts';
import { findSecret, readSecretFile } from './secrets.ts';

/** A `listed` variable is a secret that was asked for by name, unlike the rest of an env file. */
type Kind = 'secret' | 'listed' | 'path' | 'literal';

type Field = 'env' | 'paths' | 'envFiles' | 'secretNames' | 'secretSources' | 'passedVariables';
export type Variables = Pick<JobSpec, Field> & { secrets: Secrets };

/** Env files, secrets, `paths` and `env` share one set of names, and each name keeps only its latest value. */
export function resolveVariables(layers: Layer[], config: Config): Variables {
  const variables = gatherVariables(layers, config);
  const secrets = valuesOf(variables, 'secret', 'listed');
  const sources = variables.flatMap(([name, { source }]) => (source ? [[name, source()]] : []));
  const secretSources = sources.length ? Object.fromEntries(sources) : undefined;
  return {
    env: valuesOf(variables, 'literal'),
    paths: valuesOf(variables, 'path'),
    envFiles: envFilesOf(layers),
    secretNames: Object.keys(secrets),
    secretSources,
    passedVariables: digestPassedOn(secretSources, secrets, config.project),
    secrets,
  };
}

/** Equal values must give equal digests in one project, so the salt is fixed, and the hash is a slow one. */
export function digestSecret(name: string, value: string, project: string): string {
  return scryptSync(value, `${project}\0${name}`, 16, { N: 1024 }).toString('hex');
}

function digestPassedOn(
  sources: JobSpec['secretSources'],
  secrets: Secrets,
  project: string,
): JobSpec['passedVariables'] {
  const digests = Object.entries(secrets)
    .filter(([name]) => sources?.[name]?.passedOn)
    .map(([name, value]) => [name, digestSecret(name, value, project)]);
  return digests.length ? Object.fromEntries(digests) : undefined;
}

/** The variables that flags set, and no other layer. */
export function typedNamesOf(layers: Layer[], typed: Layer[]): string[] | undefined {
  const isTyped = (env: Layer['env']): boolean => typed.some((flags) => flags.env === env);
  const isConfigured = (name: string): boolean =>
    layers.some(({ env, paths }) => (!isTyped(env) && env?.value.has(name)) || paths?.value.has(name));
  return gathered(typed.flatMap(({ env }) => [...(env?.value.keys() ?? [])]).filter((name) => !isConfigured(name)));
}

/** Only the secrets that are asked for by name. */
export function resolveListedSecrets(layers: Layer[], config: Config): Secrets {
  return valuesOf(gatherVariables(layers, config), 'listed');
}

/** The files that hold secrets. Real paths, because it is a link's target that must stay out of the upload. */
export function envFilesOf(layers: Layer[]): string[] {
  const files = layers.flatMap(({ env_file, secret_files }) => [
    ...(env_file?.value ?? []),
    ...[...(secret_files?.value.values() ?? [])].map(({ path }) => path),
  ]);
  return [...new Set(files.map(realPathIfAny))];
}

/** A stored job's secrets, from where they came at first, as they are now. */
export function readSecretsAgain(
  { secretNames, secretSources }: JobSpec,
  where: Parameters<typeof findSecret>[2],
): Secrets {
  const read = (name: string, { envFile, lookUp, file, ...source }: SecretSource): string => {
    if (source.passedOn) return passedOn(name, where.env);
    if (file) return readSecretFile(file);
    const value = envFile === undefined ? undefined : readEnvFile(envFile, where.env).get(name);
    if (lookUp) return findSecret(name, value, where);
    if (value === undefined) throw usageError(`${envFile} no longer sets ${name}.`, 'Put it back.');
    return value;
  };
  return Object.fromEntries(secretNames.map((name) => [name, read(name, secretSources?.[name] ?? { lookUp: true })]));
}

interface Variable {
  kind: Kind;
  /** A value is read only if it wins, so that a secret which a later layer replaces need not exist. */
  read(): string;
  source?(): SecretSource;
}

function gatherVariables(layers: Layer[], config: Config): [string, Variable][] {
  const variables = new Map<string, Variable>();
  const fromEnvFiles = new Map<string, { envFile: string; value: string }>();
  for (const { env_file: files, secret, secrets, secret_files, paths, env } of layers) {
    for (const envFile of files?.value ?? []) {
      for (const [name, value] of files?.input.blame(() => readEnvFile(envFile, config.env)) ?? []) {
        fromEnvFiles.set(name, { envFile, value });
        const kind = variables.get(name)?.kind === 'listed' ? 'listed' : 'secret';
        variables.set(name, { kind, read: () => value, source: () => ({ envFile }) });
      }
    }
    for (const name of [secrets, secret].flatMap((listed) => listed?.value ?? [])) {
      variables.set(name, {
        kind: 'listed',
        read: () => findSecret(name, fromEnvFiles.get(name)?.value, config),
        source: () => ({ lookUp: true, envFile: fromEnvFiles.get(name)?.envFile }),
      });
    }
    for (const [name, file] of secret_files?.value ?? []) {
      const read = (): string => secret_files?.input.blame(() => readSecretFile(file)) ?? '';
      variables.set(name, { kind: 'listed', read, source: () => ({ file }) });
    }
    for (const [name, value] of paths?.value ?? []) variables.set(name, { kind: 'path', read: () => value });
    for (const [name, value] of env?.value ?? []) {
      const read = (): string => value ?? passedOn(name, config.env);
      variables.set(
        name,
        value === null ? { kind: 'secret', read, source: () => ({ passedOn: true }) } : { kind: 'literal', read },
      );
    }
  }
  return [...variables];
}

/** Unlike a listed secret, it may be empty, and no file stands in for it. */
function passedOn(name: string, env: NodeJS.ProcessEnv): string {
  const value = env[name];
  if (typeof value === 'string') return value;
  throw usageError(`--env: ${name} is not set here.`, `Export it, or write --env ${name}=VALUE.`);
}

function valuesOf(variables: [string, Variable][], ...kinds: Kind[]): Record<string, string> {
  return Object.fromEntries(
    variables.filter(([, { kind }]) => kinds.includes(kind)).map(([name, { read }]) => [name, read()]),
  );
}
