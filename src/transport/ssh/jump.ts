import { quoteAll } from '../../job/shell-words.ts';
import type { SshHost } from './host.ts';

export function isBehindProxy({ settings }: SshHost): boolean {
  return settings.has('proxyjump') || settings.has('proxycommand');
}

/**
 * The host's ProxyJump, as settings for a login that may not prompt. ssh passes no BatchMode on to a jump, which would
 * then send empty passwords, and discards what it says, so that its refusal would look like an outage.
 */
export function quietJump({ settings, options }: SshHost, logFile: string): string[] {
  const hops = settings.get('proxyjump')?.split(',');
  if (!hops) return [];
  const earlier = hops.length > 1 ? ['-J', hops.slice(0, -1).join(',')] : [];
  const words = ['ssh', ...options, '-o', 'BatchMode=yes', '-o', 'LogLevel=ERROR', '-E', logFile, ...earlier];
  // `ssh -G` puts brackets around any numeric address, as a URI may.
  return [`ProxyCommand=${quoteAll(words).replaceAll('%', '%%')} -W '[%h]:%p' ${quoteAll([`ssh://${hops.at(-1)}`])}`];
}
