import { usageError } from '../../errors.ts';
import { type JobRequest, type SecretRequest, syncSecret } from '../../index.ts';
import type { Session } from '../session.ts';

export interface SecretFlags extends Pick<SecretRequest, 'on' | 'job' | 'envFile'> {
  secretFile?: string[];
  dryRun?: boolean;
  force?: boolean;
}

export async function secretSyncCommand(
  { terminal, options }: Session,
  name: string,
  keys: string[],
  flags: SecretFlags,
): Promise<number> {
  const { on, job, envFile, dryRun, force } = flags;
  const request = {
    on,
    job,
    envFile,
    secrets: keys.length ? keys : undefined,
    secretFiles: parseSecretFiles(flags.secretFile),
  };
  const stored = await syncSecret(name, request, { ...options, dryRun, force });
  terminal.say(
    `${dryRun ? 'Would store' : 'Stored'} ${stored.keys.join(', ')} on ${stored.cluster}. A job gets them with: --secrets-from ${name}`,
  );
  terminal.result(stored, () => '');
  return 0;
}

/** Reads the words of `--secret-file K=PATH` and `K=base64:PATH`. */
export function parseSecretFiles(words: string[] | undefined): JobRequest['secretFiles'] {
  const entries = words?.map((word) => {
    const [, key, base64, file] = /^([^=]+)=(base64:)?(.+)$/s.exec(word) ?? [];
    if (!key || !file)
      throw usageError('--secret-file takes a name and a path.', 'Write KEY=PATH, or KEY=base64:PATH.');
    return [key, { file, base64: Boolean(base64) }] as const;
  });
  return entries && Object.fromEntries(entries);
}
