import { readFileBytes } from '../system/text-file.ts';
import { type FileState, isRegular } from './file-state.ts';
import { nameOf } from './paths.ts';

const anyOf = (...patterns: RegExp[]): string => `(?:${patterns.map(({ source }) => source).join('|')})`;

const FOLDER_NAME = /\.(?:ssh|aws|azure|kube|gnupg|oci|runai|secrets|password-store)|\.config\/(?:gcloud|gh|rclone)/;
const FILE_NAME = anyOf(
  /\.env(?:rc)?(?:[._~-][^/]*)?|[^/]+\.env/,
  /id_(?:rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub$)[^/]*/,
  /[._]netrc|\.(?:git-credentials|pypirc|npmrc|pgpass|my\.cnf|s3cfg|boto|htpasswd|dockercfg|terraformrc|token)/,
  /\.?kube[-_]?config(?:[._-][\w-]+)?\.(?:ya?ml|conf|json)|\.?kubeconfig(?:[_-][\w-]+)?|[^/]+\.kubeconfig/,
  /\.?(?:credentials|secrets)\.(?:json|ya?ml|toml|ini|txt)|\.?credentials|kaggle\.json|rclone\.conf/,
  /(?:client_secret|service[-_]?account|application_default_credentials)[^/]*\.json/,
  /\.?(?:hf|huggingface|wandb|github|gitlab|openai|vault|api|access|auth)[-_](?:api[-_])?(?:token|key)(?:\.txt)?/,
  /[^/]+\.(?:p12|pfx|jks|keystore|ppk|keytab)/,
  /\.docker\/config\.json|containers\/auth\.json|\.?huggingface\/(?:token|stored_tokens)|\.dvc\/config\.local/,
);
const IN_FOLDER = new RegExp(`(?:^|/)(${FOLDER_NAME.source})/`, 'i');
const NAMED = new RegExp(`(?:^|/)${FILE_NAME}$`, 'i');
/** These endings serve certificates and some kinds of data too. */
const KEY_ENDING = /\.(?:pem|key)$/i;
const TEMPLATE_OR_CODE = /[._-](?:example|sample|template|tmpl|dist|defaults|schema)(?:\.\w+)?$|\.(?:py|md|[jt]s)$/i;

/** Source code and data are never opened. */
const WORTH_OPENING = /^\.?[^.]+$|\.(?:json|ya?ml|conf|config|cfg|ini|txt|priv|private|asc|p8|bak|old)$/i;
const SMALLEST_BYTES = 24;
const LARGEST_BYTES = 64 * 1024;
const PUBLIC = /^-----BEGIN (?:CERTIFICATE|(?:RSA )?PUBLIC KEY)/m;
/** Each kind of credential, by the marks that it has all of. */
const CONTENTS: RegExp[][] = [
  [/^(?:-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-|AGE-SECRET-KEY-1)/m],
  [/"private_key"\s*:\s*"-----BEGIN/],
  [/"refresh_token"\s*:\s*"/, /"client_secret"\s*:\s*"/],
  [/"auths"\s*:/, /"(?:auth|identitytoken|password)"\s*:\s*"/],
  [/^[ \t]*"?kind"?: *"?Config\b/m, /\b(?:token|client-key-data|password)"?: *\S/],
  [/^aws_secret_access_key *= *[\w/+]{40}/im],
  [/^(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|pypi-|nvapi-)[\w-]{20,}\s*$/],
];

/** The part of a path that names a folder of credentials, such as `.aws`. */
export function credentialFolderOf(path: string): string | undefined {
  return IN_FOLDER.exec(path)?.[1];
}

/** A folder's path ends in a slash. */
export function hasCredentialName(path: string): boolean {
  return (NAMED.test(path) || IN_FOLDER.test(path) || KEY_ENDING.test(path)) && !TEMPLATE_OR_CODE.test(path);
}

/** `mayOpen` is asked before a file with a harmless name is read. */
export function isCredential(root: string, file: FileState, mayOpen: (file: FileState) => boolean): boolean {
  const { path, size } = file;
  if (hasCredentialName(path)) {
    if (!KEY_ENDING.test(path) || IN_FOLDER.test(path) || !isRegular(file)) return true;
    if (size > LARGEST_BYTES) return false;
    const text = textOf(root, path);
    return holdsCredential(text) || !PUBLIC.test(text);
  }
  if (size < SMALLEST_BYTES || size > LARGEST_BYTES || !isRegular(file) || !WORTH_OPENING.test(nameOf(path)))
    return false;
  return !TEMPLATE_OR_CODE.test(path) && mayOpen(file) && holdsCredential(textOf(root, path));
}

function holdsCredential(text: string): boolean {
  return CONTENTS.some((marks) => marks.every((mark) => mark.test(text)));
}

function textOf(root: string, path: string): string {
  try {
    return readFileBytes(`${root}/${path}`, 'file', LARGEST_BYTES).toString('latin1');
  } catch {
    return ''; // Packing reports what cannot be read.
  }
}
