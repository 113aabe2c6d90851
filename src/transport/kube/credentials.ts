import { dirname, resolve } from 'node:path';
import { isKind, messageOf, SortieError, usageError } from '../../errors.ts';
import { readTextFile } from '../../system/text-file.ts';
import { interrupted } from '../../system/time.ts';
import { type ApiSettings, bearer, type Credential, type CredentialRequest, isLive } from './credential.ts';
import { pemOf } from './kubeconfig.ts';
import { KUBE_FILE_BYTES } from './kubeconfig-file.ts';

/** The kubelet replaces a pod's token file well before the token ends. */
const TOKEN_FILE_MS = 60_000;

/** One credential for all of a process's requests: many at once start one plugin, and one refusal renews it once. */
export class Credentials {
  private current: Credential | undefined;
  private hasWorked = false;
  private pending: Promise<Credential> | undefined;

  /** `request` is called for each renewal, so that a login in another terminal is picked up. */
  constructor(private readonly request: () => ApiSettings) {}

  get(refused?: Credential, signal?: AbortSignal): Promise<Credential> {
    const { current } = this;
    if (current && current !== refused && isLive(current)) return Promise.resolve(current);
    this.current = undefined;
    this.pending ??= this.renew(refused).finally(() => {
      this.pending = undefined;
    });
    return unlessInterrupted(this.pending, signal);
  }

  private async renew(refused: Credential | undefined): Promise<Credential> {
    try {
      this.current = await obtain({ ...this.request(), refused });
      this.hasWorked = true;
      return this.current;
    } catch (error) {
      // A login tool may be half way through rewriting the files, which must not end a follower.
      throw this.hasWorked && isKind(error, 'usage') ? new SortieError('login', error.message, error.hint) : error;
    }
  }
}

/** The work goes on, since other requests share it. It is those who wait that keep the process alive, not a plugin. */
function unlessInterrupted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((done, fail) => {
    const keepAlive = setInterval(() => {}, 60_000);
    const stopWaiting = (): void => {
      clearInterval(keepAlive);
      signal?.removeEventListener('abort', onAbort);
    };
    const onAbort = (): void => {
      stopWaiting();
      fail(interrupted());
    };
    signal?.addEventListener('abort', onAbort);
    if (signal?.aborted) onAbort();
    work.then(done, fail).finally(stopWaiting);
  });
}

function readTokenFile(path: string, hasFallback: boolean): string | undefined {
  try {
    return readTextFile(path, 'file', KUBE_FILE_BYTES).trim();
  } catch (error) {
    if (hasFallback) return undefined;
    throw usageError(
      `The kubeconfig's tokenFile cannot be read. ${messageOf(error)}`,
      'Fix the path, or log in again.',
    );
  }
}

async function obtain(request: CredentialRequest): Promise<Credential> {
  const { file, entry: user } = request.context.user;
  const cert = pemOf(file, user['client-certificate-data'], user['client-certificate']);
  const tls = { cert, key: pemOf(file, user['client-key-data'], user['client-key']) };
  const fromFile = user.tokenFile && readTokenFile(resolve(dirname(file), user.tokenFile), Boolean(user.token));
  if (fromFile)
    return { ...tls, authorization: bearer(fromFile, `${user.tokenFile}`), expiresAt: Date.now() + TOKEN_FILE_MS };
  if (user.token) return { ...tls, authorization: bearer(user.token, file) };
  if (user.username)
    return {
      ...tls,
      authorization: `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`,
    };
  if (user.exec && !cert) return (await import('./exec-plugin.ts')).runPlugin(user.exec, request);
  const provider = user['auth-provider']?.name;
  if (!provider) return tls;
  if (provider === 'oidc') return { ...tls, ...(await (await import('./oidc.ts')).oidcToken(request)) };
  throw new SortieError(
    'login',
    `${file} uses the auth-provider "${provider}", which kubectl has dropped.`,
    "Switch to your provider's exec plugin.",
  );
}
