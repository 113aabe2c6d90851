import { X509Certificate } from 'node:crypto';
import type { RequestOptions } from 'node:https';
import { checkServerIdentity, createSecureContext, rootCertificates } from 'node:tls';
import { usageError } from '../../errors.ts';
import { unlessFailing } from '../../system/files.ts';
import { readTextFile } from '../../system/text-file.ts';
import { KUBE_FILE_BYTES } from './kubeconfig-file.ts';
import { hostOf } from './proxy.ts';

/** Where Go looks. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

export interface TlsSettings {
  /** The kubeconfig that these come from, for messages. */
  file: string;
  ca: Buffer | undefined;
  cert?: Buffer | string;
  key?: Buffer | string;
  serverName?: string;
  insecure?: boolean;
}

/** Trusts whom kubectl would. The result is worth keeping, since a system's authorities take a while to load. */
export function tlsOptions(url: URL, settings: TlsSettings, env: NodeJS.ProcessEnv): RequestOptions {
  const { cert, serverName, insecure } = settings;
  const options = {
    secureContext: secureContextOf(settings, env),
    // An agent tells its connections apart by this, so a renewed certificate gets new ones.
    cert,
    rejectUnauthorized: !insecure,
    ...(serverName && { servername: serverName }),
    // Behind a proxy, Node would check a server that has only an IP address against the proxy's name.
    checkServerIdentity: ((_, peer) =>
      checkServerIdentity(serverName || hostOf(url), peer)) as typeof checkServerIdentity,
  };
  return options;
}

function secureContextOf({ file, ca, cert, key, insecure }: TlsSettings, env: NodeJS.ProcessEnv) {
  const refuse = (fault: string) => usageError(`${file}: ${fault}.`, 'Get the kubeconfig anew, or log in again.');
  if (ca && !isCertificate(ca)) throw refuse('the certificate authority is not a certificate in PEM form');
  if (Boolean(cert) !== Boolean(key)) throw refuse('a client certificate and its key go together, and one is missing');
  try {
    // Go takes any certificate that it is given as an authority, and OpenSSL by default only a root.
    const trust = { ca: ca ?? (insecure ? undefined : systemAuthorities(env)), allowPartialTrustChain: true };
    return createSecureContext({ ...trust, cert, key });
  } catch {
    throw refuse('the client certificate and key are not a pair in PEM form');
  }
}

function isCertificate(pem: Buffer): boolean {
  return pem.includes('-----BEGIN') && Boolean(unlessFailing(() => new X509Certificate(pem)));
}

/** Node has a list of its own, which lacks the authority that an institute has added to its machines. */
function systemAuthorities(env: NodeJS.ProcessEnv): string[] {
  const system = firstReadable(env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : SYSTEM_BUNDLES);
  return [...(system ?? rootCertificates), ...(firstReadable([env.NODE_EXTRA_CA_CERTS ?? '']) ?? [])];
}

function firstReadable(files: string[]): [string] | undefined {
  for (const file of files) {
    // Each system has only one of them.
    const text = unlessFailing(() => readTextFile(file, 'certificates', KUBE_FILE_BYTES));
    if (text !== undefined) return [text];
  }
  return undefined;
}
