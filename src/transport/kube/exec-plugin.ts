import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { dirname, resolve } from 'node:path';
import { SortieError, systemCode } from '../../errors.ts';
import { bearer, type Credential, type CredentialRequest } from './credential.ts';
import { fieldsIn } from './http.ts';
import { authorityOf, type ExecPlugin } from './kubeconfig.ts';

/** Without a terminal, a plugin that takes this long is waiting for a person. */
const UNATTENDED_MS = 20_000;

interface PluginReply {
  status?: { token?: string; clientCertificateData?: string; clientKeyData?: string; expirationTimestamp?: string };
}

/** Runs a kubeconfig's credential plugin, by the client.authentication.k8s.io protocol. */
export async function runPlugin(plugin: ExecPlugin, request: CredentialRequest): Promise<Credential> {
  const { cluster, context, env } = request;
  const loginHint = `In a terminal, run: sortie login ${cluster}`;
  const interactive = request.interactive && plugin.interactiveMode !== 'Never';
  if (plugin.interactiveMode === 'Always' && !interactive)
    throw new SortieError('login', `${cluster} needs a login.`, loginHint);

  const spec = { interactive, ...(plugin.provideClusterInfo && { cluster: clusterInfo(request) }) };
  const command = plugin.command.includes('/') ? resolve(dirname(context.user.file), plugin.command) : plugin.command;
  const child = spawn(command, plugin.args ?? [], {
    env: {
      ...env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value ?? ''])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec }),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', request.interactive ? 'inherit' : 'pipe'],
    // In a session of its own it cannot prompt through /dev/tty, and what it starts can be ended with it.
    detached: !request.interactive,
  });
  const stop = (): void => {
    try {
      if (child.pid) process.kill(request.interactive ? child.pid : -child.pid, 'SIGKILL');
    } catch {
      // It has just ended.
    }
  };
  process.once('exit', stop);
  let stdout = '';
  let stderr = '';
  child.stdout?.setEncoding('utf8').on('data', (text) => {
    stdout += text;
  });
  child.stderr?.setEncoding('utf8').on('data', (text) => {
    stderr += text;
  });
  let timer: NodeJS.Timeout | undefined;
  const outcome = await new Promise((done) => {
    child.on('error', done).on('close', done);
    if (!request.interactive) timer = setTimeout(done, UNATTENDED_MS, 'unattended');
    for (const handle of [child, child.stdout as Socket | null, child.stderr as Socket | null, timer]) handle?.unref();
  });
  clearTimeout(timer);
  process.off('exit', stop);
  if (outcome === 'unattended') stop();
  for (const stream of [child.stdout, child.stderr]) stream?.destroy();

  if (systemCode(outcome) === 'ENOENT') {
    throw new SortieError(
      'login',
      `${cluster}'s kubeconfig needs ${plugin.command}, which is not installed.`,
      plugin.installHint ?? 'Install it.',
    );
  }
  if (outcome instanceof Error) {
    const cause = `${cluster}'s kubeconfig needs ${plugin.command}, which cannot be run: ${systemCode(outcome)}`;
    throw new SortieError('login', cause, 'Check that it is an executable file.');
  }
  const status = fieldsIn<PluginReply>(stdout).status ?? {};
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = status;
  if (outcome !== 0 || !(typeof token === 'string' ? token : cert && key)) {
    const said = withoutTokens(stderr).trim().split('\n').slice(-3).join('\n') || 'it gave no credential';
    throw new SortieError('login', `${cluster} needs a login. ${plugin.command}: ${said}`, loginHint);
  }
  return {
    authorization: typeof token === 'string' && token ? bearer(token, plugin.command) : undefined,
    cert,
    key,
    expiresAt: Date.parse(expirationTimestamp ?? '') || undefined,
  };
}

/** A plugin's complaint goes into messages and the ledger, and a verbose one may quote a token. */
function withoutTokens(text: string): string {
  return text.replace(
    /\beyJ[\w.-]{16,}|\bsha256~[\w-]+|\bya29\.[\w.-]+|\bk8s-aws-v1\.[\w-]+|(?<=Bearer )\S+/g,
    '(token)',
  );
}

function clusterInfo({ context }: CredentialRequest): Record<string, unknown> {
  const { entry } = context.server;
  return {
    server: entry.server,
    'tls-server-name': entry['tls-server-name'],
    'insecure-skip-tls-verify': entry['insecure-skip-tls-verify'],
    'certificate-authority-data': authorityOf(context.server)?.toString('base64'),
    'proxy-url': entry['proxy-url'],
    config: entry.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}
