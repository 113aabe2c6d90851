import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { isMap, isSeq } from 'yaml';
import { messageOf, SortieError } from '../../errors.ts';
import { writeAtomically } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { bearer, type Credential, type CredentialRequest, isLive } from './credential.ts';
import { agentFor, fieldsIn, readBody, send } from './http.ts';
import { pemOf } from './kubeconfig.ts';
import { readKubeconfig } from './kubeconfig-file.ts';
import { tlsOptions } from './tls.ts';

type Settings = Record<string, string | undefined>;

/**
 * The kubeconfig's OIDC token, refreshed if need be. An issuer may accept each refresh token only once,
 * so the new ones are written back for kubectl, and processes take turns.
 */
export function oidcToken(request: CredentialRequest): Promise<Credential> {
  const { user } = request.context;
  const usable = (settings: Settings): Credential | undefined => {
    if (!settings['id-token']) return undefined;
    const credential = credentialOf(settings['id-token'], user.file);
    return isLive(credential) && credential.authorization !== request.refused?.authorization ? credential : undefined;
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
    return credentialOf(tokens['id-token'], user.file);
  });
}

function credentialOf(token: string, file: string): Credential {
  const { exp } = fieldsIn<{ exp: number }>(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  return { authorization: bearer(token, file), expiresAt: Number(exp) * 1000 || undefined };
}

function openSettings(file: string, userName: string): { settings: Settings; save(changes: Settings): void } {
  const document = readKubeconfig(file)?.document;
  const users = document?.get('users');
  const user = isSeq(users)
    ? users.items.find((item) => isMap(item) && String(item.get('name')) === userName)
    : undefined;
  const config = isMap(user) ? user.getIn(['user', 'auth-provider', 'config']) : undefined;
  return {
    settings: isMap(config) ? config.toJSON() : {},
    save(changes) {
      if (!document || !isMap(config)) return;
      for (const [name, value] of Object.entries(changes)) if (value) config.set(name, value);
      try {
        writeAtomically(realpathSync(file), document.toString({ lineWidth: 0 }), { durable: true });
      } catch (error) {
        const cause = `Cannot save the refreshed login in ${file}: ${messageOf(error)}`;
        throw new SortieError('login', cause, 'Make its folder writable, and log in again.');
      }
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

  async function fetchJson(address: string, form?: Record<string, string>, authorization?: string): Promise<Settings> {
    if (!/^https?:/.test(address) || !URL.canParse(address))
      throw expired(`${issuer} does not answer as an OIDC issuer`);
    const url = new URL(address);
    const options = {
      ...tlsOptions(url, { file: context.user.file, ca }, env),
      agent: await agentFor(url, { ca }, env),
    };
    const headers = {
      ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
      ...(authorization && { authorization }),
    };
    const body = form && String(new URLSearchParams(form));
    const response = await send(url.host, url, { ...options, method: form ? 'POST' : 'GET', headers }, body);
    const text = await readBody(url.host, response);
    const status = response.statusCode ?? 0;
    // The refresh token may be as good as ever, so this asks for no login.
    if (status >= 500 || status === 429)
      throw new SortieError(
        'unreachable',
        `Cannot refresh the login to ${cluster}: ${issuer} answers HTTP ${status}.`,
        'Try again later.',
      );
    return fieldsIn<Settings>(text);
  }

  const { token_endpoint = '' } = await fetchJson(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const form = { grant_type: 'refresh_token', refresh_token: token, client_id: client };
  // Issuers differ on where they want the client's secret, so kubectl tries the header and then the form.
  const basic = secret && `Basic ${btoa(`${encodeURIComponent(client)}:${encodeURIComponent(secret)}`)}`;
  let reply = await fetchJson(token_endpoint, form, basic);
  if (secret && !reply.id_token) reply = await fetchJson(token_endpoint, { ...form, client_secret: secret });
  if (!reply.id_token) throw expired(`${issuer} says ${reply.error ?? 'nothing of a new token'}`);
  return { 'id-token': reply.id_token, 'refresh-token': reply.refresh_token };
}
