import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { isMap, isSeq, parseDocument } from 'yaml';
import { SortieError } from '../../job/errors.ts';
import { writeAtomically } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { type Credential, type CredentialRequest, EXPIRY_MARGIN_MS } from './credentials.ts';
import { agentFor, readBody, send } from './http.ts';
import { pemOf } from './kubeconfig.ts';

type Settings = Record<string, string | undefined>;

/**
 * The kubeconfig's OIDC token, refreshed if need be. An issuer may accept each refresh token only once,
 * so the new ones are written back for kubectl, and processes take turns.
 */
export function oidcToken(request: CredentialRequest): Promise<Credential> {
  const { user } = request.context;
  const usable = (settings: Settings): Credential | undefined => {
    const credential = bearer(settings['id-token'] ?? '');
    const live = Date.now() < (credential.expiresAt ?? 0) - EXPIRY_MARGIN_MS;
    return live && credential.authorization !== request.refused?.authorization ? credential : undefined;
  };
  const known = usable(user.entry['auth-provider']?.config ?? {});
  if (known) return Promise.resolve(known);

  return withLock(join(request.home, 'locks', 'oidc'), async () => {
    const stored = openSettings(user.file, user.name);
    const fresh = usable(stored.settings);
    if (fresh) return fresh;
    const tokens = await refresh(stored.settings, request);
    // Read again, since kubectl may have changed the file meanwhile.
    openSettings(user.file, user.name).save(tokens);
    return bearer(tokens['id-token']);
  });
}

function bearer(token: string): Credential {
  try {
    const { exp } = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return { authorization: `Bearer ${token}`, expiresAt: exp * 1000 };
  } catch {
    return { authorization: `Bearer ${token}` };
  }
}

function openSettings(file: string, userName: string): { settings: Settings; save(changes: Settings): void } {
  const document = parseDocument(readFileSync(file, 'utf8'));
  const users = document.get('users');
  const user = isSeq(users)
    ? users.items.find((item) => isMap(item) && String(item.get('name')) === userName)
    : undefined;
  const config = isMap(user) ? user.getIn(['user', 'auth-provider', 'config']) : undefined;
  return {
    settings: isMap(config) ? config.toJSON() : {},
    save(changes) {
      if (!isMap(config)) return;
      for (const [name, value] of Object.entries(changes)) if (value) config.set(name, value);
      writeAtomically(realpathSync(file), document.toString({ lineWidth: 0 }), { durable: true });
    },
  };
}

async function refresh(
  settings: Settings,
  { cluster, context, env }: CredentialRequest,
): Promise<{ 'id-token': string; 'refresh-token'?: string }> {
  const expired = (why: string): SortieError =>
    new SortieError(
      'login',
      `The login to ${cluster} has expired: ${why}.`,
      "Log in again with your cluster's own tool.",
    );
  const {
    'idp-issuer-url': issuer,
    'refresh-token': token,
    'client-id': client = '',
    'client-secret': secret,
  } = settings;
  if (!issuer || !token) throw expired('the kubeconfig has no refresh token');
  const ca = pemOf(
    context.user.file,
    settings['idp-certificate-authority-data'],
    settings['idp-certificate-authority'],
  );

  async function fetchJson(address: string, form?: Record<string, string>): Promise<Settings> {
    if (!URL.canParse(address)) throw expired(`${issuer} does not answer as an OIDC issuer`);
    const url = new URL(address);
    const options = { ca, agent: await agentFor(url, undefined, env), method: form ? 'POST' : 'GET' };
    const headers = form ? { 'content-type': 'application/x-www-form-urlencoded' } : {};
    const body = form && String(new URLSearchParams(form));
    const text = await readBody(url.host, await send(url.host, url, { ...options, headers }, body));
    try {
      return JSON.parse(text) ?? {};
    } catch {
      return {};
    }
  }

  const { token_endpoint = '' } = await fetchJson(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const form = {
    grant_type: 'refresh_token',
    refresh_token: token,
    client_id: client,
    ...(secret && { client_secret: secret }),
  };
  const reply = await fetchJson(token_endpoint, form);
  if (!reply.id_token) throw expired(`${issuer} says ${reply.error ?? 'nothing of a new token'}`);
  return { 'id-token': reply.id_token, 'refresh-token': reply.refresh_token };
}
