import { requestFromFlags, type SecretOptions, type SecretRequest, syncSecret } from '../../index.ts';
import type { Session } from '../session.ts';

export async function secretSyncCommand(
  { terminal, options }: Session,
  name: string,
  keys: string[],
  flags: SecretRequest & SecretOptions,
): Promise<void> {
  const { job, dryRun, force } = flags;
  const request = { ...requestFromFlags(flags, process.env), job, secrets: keys.length ? keys : undefined };
  const stored = await syncSecret(name, request, { ...options, dryRun, force });
  terminal.say(
    `${dryRun ? 'Would store' : 'Stored'} ${stored.keys.join(', ')} on ${stored.cluster}. A job gets them with: --secrets-from ${name}`,
  );
  terminal.result(stored);
}
