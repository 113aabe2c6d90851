import { expect, test } from 'vitest';
import { fasterCiphers } from '../../src/transport/ssh/ciphers.ts';

const DEFAULT =
  'chacha20-poly1305@openssh.com,aes128-ctr,aes192-ctr,aes256-ctr,aes128-gcm@openssh.com,aes256-gcm@openssh.com';
const given = (ciphers) => fasterCiphers({ settings: new Map([['ciphers', ciphers]]) });

test("puts AES-GCM first in ssh's own list, and keeps every cipher", () => {
  const ciphers = given(DEFAULT)[0].replace('Ciphers=', '').split(',');
  expect([ciphers[0], ciphers.toSorted()]).toEqual(['aes256-gcm@openssh.com', DEFAULT.split(',').sort()]);
});

test.each(['chacha20-poly1305@openssh.com,aes256-gcm@openssh.com', `${DEFAULT},aes128-cbc`, undefined])(
  'leaves the list %s alone',
  (ciphers) => expect(given(ciphers)).toEqual([]),
);
