/** The flags whose words make a table. */
import { usageError } from '../errors.ts';
import { Input } from '../text/input.ts';
import { variableName } from '../text/readers.ts';

const CREDENTIAL_NAME = /(^|_)(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?)(_|$)/i;

/** Turns the words of `-e K=V` and `-e K` into `JobRequest.env`. */
export function parseEnvFlags(words: string[], env: NodeJS.ProcessEnv): Record<string, string | null> {
  const flag = new Input(words, { folder: '', env, describe: () => '--env' });
  return Object.fromEntries(words.map((word) => flag.blame(() => parseEnvFlag(word, env))));
}

function parseEnvFlag(word: string, env: NodeJS.ProcessEnv): [string, string | null] {
  const [name = '', value] = word.split(/=(.*)/s);
  // `-e HF_TOKEN=$HF_TOKEN` is another way to write `-e HF_TOKEN`.
  const isPassedOn = value === undefined || (CREDENTIAL_NAME.test(name) && value === env[name]);
  return [variableName(name), isPassedOn ? null : value];
}

/** Reads the words of `--secret-file K=PATH` and `K=base64:PATH`. */
export function parseSecretFiles(words: string[]): Record<string, { file: string; base64: boolean }> {
  const entries = words.map((word) => {
    const [, key, base64, file] = /^([^=]+)=(base64:)?(.+)$/s.exec(word) ?? [];
    if (key && file) return [key, { file, base64: Boolean(base64) }] as const;
    throw usageError('--secret-file takes a name and a path.', 'Write KEY=PATH, or KEY=base64:PATH.');
  });
  return Object.fromEntries(entries);
}
