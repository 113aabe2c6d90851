import { join } from 'node:path';
import { usageError } from '../errors.ts';
import { isFolder, isPresent } from '../system/local-paths.ts';
import { readFileBytes } from '../system/text-file.ts';
import { textFromBytes } from '../text/bytes.ts';
import type { Input } from '../text/input.ts';
import { either, SCALAR } from '../text/json-schema.ts';
import { fieldsOf, label, localFile, type Reader, schemaOf, withSchema, yesOrNo } from '../text/readers.ts';
import { readEnvFile } from './env-file.ts';
import type { Places } from './places.ts';

/** Linux refuses to start a program with a longer variable. */
const LARGEST_SECRET_BYTES = 127 * 1024;

export interface SecretFile {
  path: string;
  base64: boolean;
}

/** The word is never quoted back, as it may be a value given by mistake. */
export function secretKey(input: Input): string {
  const key = label(input);
  if (/^[A-Za-z_]\w*$/.test(key)) return key;
  throw input.refuse(
    "This takes a variable's name alone.",
    'Export the value, or put it in .env. On a command line, others could read it.',
  );
}

/** It names a Kubernetes Secret or a file, so it is a DNS name. */
export function lastingSecretName(name: string): string {
  if (/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(name)) return name;
  throw usageError(
    `${JSON.stringify(name)} cannot name a stored secret.`,
    'Use lower-case letters, digits and dashes, as in my-tokens.',
  );
}

const fileFields = fieldsOf({ file: localFile, base64: yesOrNo });

export const secretFile: Reader<SecretFile, string | { file: string; base64?: boolean }> = withSchema(
  either(SCALAR, schemaOf(fileFields)),
  (input) => {
    const { file, base64 = false } = typeof input.value === 'string' ? { file: localFile(input) } : fileFields(input);
    if (file) return { path: file, base64 };
    throw input.refuse('This names no file.', 'Write { file = "~/.ssh/id_ed25519", base64 = true }.');
  },
);

export function readSecretFile({ path, base64 }: SecretFile): string {
  // A variable holds three bytes in four characters of base64.
  const bytes = readFileBytes(path, "secret's file", LARGEST_SECRET_BYTES * (base64 ? 3 / 4 : 1));
  if (base64) return bytes.toString('base64');
  if (bytes.includes(0)) throw usageError(`${path} is binary, and a variable cannot hold a NUL.`, 'Send it as base64.');
  return textFromBytes(bytes);
}

/** The environment's value, else an env file's, else that in the project's `.env`, of which only this key is taken. */
export function findSecret(
  key: string,
  fromEnvFile: string | undefined,
  { project, env }: Pick<Places, 'project'> & { env: NodeJS.ProcessEnv },
): string {
  const dotEnv = join(project, '.env');
  const hasDotEnv = isPresent(dotEnv) && !isFolder(dotEnv);
  const value =
    (Object.hasOwn(env, key) && env[key]) || fromEnvFile || (hasDotEnv && readEnvFile(dotEnv, env).get(key));
  if (value) return value;
  // Many a token would pass for a name, and the shell may have put one where the name should be.
  if (Object.values(env).includes(key) || (key.length >= 20 && /[a-z]/.test(key) && /\d/.test(key))) {
    throw usageError("A secret's name looks like a value.", 'Write --secret HF_TOKEN, without the $.');
  }
  throw usageError(`The secret ${key} has no value.`, `Export it, or add it to ${dotEnv} or an --env-file.`);
}
