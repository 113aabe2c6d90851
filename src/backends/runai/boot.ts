import { gzipSync } from 'node:zlib';
import { tarOf } from '../folder/payload.ts';
import { COMMAND_POD_HOME } from '../kubernetes/objects.ts';
import type { Boot } from './argv.ts';

/** Linux takes 128 KiB in one variable. */
const PART_CHARACTERS = 120 * 1024;

/**
 * No flag mounts a Secret in every release, so a pod's files come as variables: a gzipped tar in base64, in parts.
 * `contents` is what the Secrets would have held.
 */
export function packVariables(contents: Record<string, string>[]): string[] {
  const files = contents
    .flatMap(Object.entries)
    .map(([name, base64]) => [name, Buffer.from(base64, 'base64')] as const);
  // Until base64 needs no `=`, which a parser of `NAME=VALUE` might trip over.
  for (let padding = 0; ; padding++) {
    const packed = gzipSync(tarOf([...files, ['padding', Buffer.from(String(Math.sqrt(padding)))]]));
    if (packed.length % 3 === 0)
      return packed.toString('base64').match(new RegExp(`.{1,${PART_CHARACTERS}}`, 'g')) ?? [];
  }
}

/** The key of a part in the job's Secret, and the variable that it becomes. */
export function partName(index: number): string {
  return `SORTIE_PART_${index}`;
}

/** The line has no quote or bracket, since how runai passes a command on is not documented. */
export function bootFrom(parts: string[], secret: string | undefined): Boot {
  const names = parts.map((_, index) => partName(index));
  const folder = `${COMMAND_POD_HOME}/in`;
  const line = [
    `mkdir -p ${folder} ${COMMAND_POD_HOME}/pod`,
    `echo ${names.map((name) => `$${name}`).join('')} | base64 -d | tar -xzof - -C ${folder}`,
    `unset ${names.join(' ')}`,
    `exec sh ${folder}/pod.sh`,
  ];
  const inline = secret ? [] : parts.map((part, index) => [partName(index), part]);
  return {
    command: ['sh', '-c', line.join(' && ')],
    variables: { SORTIE_POD: COMMAND_POD_HOME, ...Object.fromEntries(inline) },
    fromSecrets: secret ? names.map((key) => ({ variable: key, secret, key })) : [],
  };
}

/** The key of the script, in the job's Secret, that turns mounted Secrets into variables. */
export const LOADER = 'variables.sh';
const MOUNTS = '/.sortie/secrets';

/**
 * For a runai that can mount a Secret and cannot make a variable of one. `own` is the job's Secret, which is to hold
 * `loader`. An entrypoint runs before the command, and bash reads `BASH_ENV` even before that.
 */
export function withMountedSecrets(boot: Boot, own: string, hasEntrypoint: boolean): Boot & { loader: string } {
  const secrets = [...new Set([own, ...boot.fromSecrets.map(({ secret }) => secret)])];
  const folderOf = (secret: string): string => `${MOUNTS}/${secrets.indexOf(secret)}`;
  const script = `${folderOf(own)}/${LOADER}`;
  // The dot keeps a value's last line breaks.
  const exports = boot.fromSecrets.map(
    ({ variable, secret, key }) =>
      `${variable}=$(cat ${folderOf(secret)}/${key}; echo .); export ${variable}="\${${variable}%.}"`,
  );
  const loadsEarly = hasEntrypoint && secrets.length > 1;
  return {
    command: [...boot.command.slice(0, -1), `. ${script} && ${boot.command.at(-1)}`],
    variables: { ...boot.variables, ...(loadsEarly && { BASH_ENV: script }) },
    fromSecrets: [],
    volumes: Object.fromEntries(secrets.map((secret) => [folderOf(secret), { secret }])),
    loader: [
      // Only once, as the entrypoint may take a key out again.
      `[ -z "\${${partName(0)}-}" ] || return 0`,
      ...(loadsEarly ? ['unset BASH_ENV'] : []),
      ...exports,
      '',
    ].join('\n'),
  };
}
