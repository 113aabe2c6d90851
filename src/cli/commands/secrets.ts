import { requestFromFlags, syncSecret } from '../../index.ts';
import type { Session } from '../session.ts';

export interface SecretFlags {
  job?: string;
  dryRun?: boolean;
  force?: boolean;
}

export async function secretSyncCommand(
  { terminal, options }: Session,
  name: string,
  keys: string[],
  flags: SecretFlags,
): Promise<number> {
  const { job, dryRun, force } = flags;
  const request = { ...requestFromFlags(flags, process.env), job, secrets: keys.length ? keys : undefined };
  const stored = await syncSecret(name, request, { ...options, dryRun, force });
  terminal.say(
    `${dryRun ? 'Would store' : 'Stored'} ${stored.keys.join(', ')} on ${stored.cluster}. A job gets them with: --secrets-from ${name}`,
  );
  terminal.result(stored, () => '');
  return 0;
}
