import type { SshHost } from './host.ts';

const CHACHA = 'chacha20-poly1305@openssh.com';
const CTR = 'aes128-ctr,aes192-ctr,aes256-ctr';
const FAST = 'aes256-gcm@openssh.com';
const GCM = `aes128-gcm@openssh.com,${FAST}`;
/** OpenSSH's own lists, of older and of newer releases. */
const DEFAULTS = [`${CHACHA},${CTR},${GCM}`, `${CHACHA},${GCM},${CTR}`];

/**
 * The setting that puts AES-GCM first, which processors do in hardware. ssh's own first choice takes most of a transfer's
 * processor time. No cipher is added or dropped, and a list that the user or the system has set stays as it is.
 */
export function fasterCiphers({ settings }: Pick<SshHost, 'settings'>): string[] {
  const ciphers = settings.get('ciphers') ?? '';
  if (!DEFAULTS.includes(ciphers)) return [];
  return [`Ciphers=${[FAST, ...ciphers.split(',').filter((name) => name !== FAST)].join(',')}`];
}
