import { usageError } from '../../errors.ts';
import type { KubeContext } from './kubeconfig.ts';

/** A token is renewed this long before it ends, so that it outlives the request that it is used for. */
const EXPIRY_MARGIN_MS = 5000;

export interface Credential {
  authorization?: string;
  cert?: Buffer | string;
  key?: Buffer | string;
  expiresAt?: number;
}

export interface ApiSettings {
  /** The cluster's name, for messages. */
  cluster: string;
  context: KubeContext;
  env: NodeJS.ProcessEnv;
  /** sortie's state folder. */
  home: string;
  /** Whether a plugin may talk to the user. */
  interactive: boolean;
}

export interface CredentialRequest extends ApiSettings {
  /** The credential that the server has just refused. */
  refused: Credential | undefined;
}

export function isLive({ expiresAt = Number.POSITIVE_INFINITY }: Credential): boolean {
  return Date.now() < expiresAt - EXPIRY_MARGIN_MS;
}

/** The header for a token. `source` says where it came from. */
export function bearer(token: string, source: string): string {
  if (!/[^ -~]/.test(token.trim())) return `Bearer ${token.trim()}`;
  throw usageError(
    `The token from ${source} has a line break or an odd character in it.`,
    'Copy it anew, on one line.',
  );
}
