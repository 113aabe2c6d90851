import { unlessFailing } from '../system/files.ts';
import { readFileBytes } from '../system/text-file.ts';
import { type FileState, isRegular } from './file-state.ts';
import { nameOf } from './paths.ts';

const anyOf = (...patterns: RegExp[]): string => `(?:${patterns.map(({ source }) => source).join('|')})`;

const FOLDER_NAME = anyOf(
  /\.(?:ssh|aws|azure|kube|gnupg|oci|runai|secrets|password-store)/,
  /\.config\/(?:gcloud|gh|rclone|code-server)|\.local\/share\/jupyter\/runtime/,
);
const FILE_NAME = anyOf(
  /\.env(?:rc)?(?:[._~-][^/]*)?|[^/]+\.env/,
  /id_(?:rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub$)[^/]*/,
  /[._]netrc|\.(?:git-credentials|pypirc|npmrc|pgpass|my\.cnf|s3cfg|boto|htpasswd|dockercfg|terraformrc|token|secrets?)/,
  /\.?kube[-_]?config(?:[._-][\w-]+)?\.(?:ya?ml|conf|json)|\.?kubeconfig(?:[_-][\w-]+)?|[^/]+\.kubeconfig/,
  /\.?(?:credentials|secrets)\.(?:json|ya?ml|toml|ini|txt)|\.?credentials|kaggle\.json|rclone\.conf/,
  /\.?token\.txt|\.comet\.config/,
  /(?:client_secret|service[-_]?account|application_default_credentials)[^/]*\.json/,
  /\.?(?:hf|huggingface|wandb|github|gitlab|openai|vault|api|access|auth)[-_](?:api[-_])?(?:token|key)(?:\.txt)?/,
  /\.(?:(?:ba|a|z)?sh|python|node_repl|psql|mysql)_history(?:-\d+\.tmp)?|fish_history|\.ipython\/[^/]+\/history\.sqlite[^/]*/,
  /[^/]+\.(?:p12|pfx|jks|keystore|ppk|keytab)/,
  /\.docker\/config\.json|containers\/auth\.json|\.?huggingface\/(?:token|stored_tokens)|\.dvc\/config\.local/,
);
const IN_FOLDER = new RegExp(`(?:^|/)(${FOLDER_NAME})/`, 'i');
/** For a path in lower case: with the flag `i`, it takes milliseconds to compile. */
const NAMED = new RegExp(`(?:^|/)${FILE_NAME}$`);
/** These endings serve certificates and some kinds of data too. */
const KEY_ENDING = /\.(?:pem|key)$/i;
const TEMPLATE = /[._-](?:example|sample|template|tmpl|dist|defaults|schema)(?:\.\w+)?$/i;
const CODE = /\.(?:py|md|[jt]s)$/i;

/** Data is never opened, and source code only to look for an assigned token. */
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
  [/^(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|pypi-|nvapi-|sha256~)[\w-]{20,}\s*$/],
  // As `oc whoami -t` gives a service account's token.
  [/^eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+\s*$/],
];
/** What OpenShift's console gives to paste. A job has no use for a script or a note that holds it. */
const OC_LOGIN = /--token[= ]["']?sha256~[\w-]{43}/;

const SHELL_SCRIPT = /\.(?:sh|bash|zsh)$/i;
const SHELL_STARTUP = /^\.(?:bashrc|bash_profile|bash_aliases|profile|zshrc|zshenv|zprofile)$/;
/** Such a name alone proves nothing: `tokens.txt` may be a vocabulary. */
const TELLING_NAME =
  /(?:^|[._-])(?:secret|token|key|cred|credential|password|auth|env)s?(?:[._-][\w.-]*)?(?<=^\.?[^.]+|\.(?:sh|bash|zsh|py|[jt]s|txt|json|ya?ml|toml|ini|cfg|conf|local))$/i;
const ASSIGNED_TOKEN = new RegExp(
  `${anyOf(
    /[=:][ \t]*["']?(?:(?:hf|gh[pousr])_[A-Za-z0-9]{16,255}|(?:github_pat_|glpat-|sk-|pypi-|nvapi-|sha256~)[\w-]{20,255})/,
    /(?:API_?KEY|ACCESS_KEY|_TOKEN|SECRET|PASSWORD)[ \t]*=[ \t]*["']?(?=[A-Za-z]{0,255}\d)[A-Za-z0-9][A-Za-z0-9/+]{19,255}/,
  )}(?:["'\\s;]|$)`,
);
const OTHER_THAN_ASSIGNMENT = /^(?![ \t]*(?:#|$|(?:export +)?\w+=))/m;

/** In a repository's own folder, names are those of branches and objects, and say nothing. */
const GIT_DATA = /(?:^|\/)\.git\/(?:.+\/)?(?:objects|refs)\//;
/** A reflog has the arguments of each `git pull`. */
const GIT_LOG = /(?:^|\/)\.git\/(?:.+\/)?logs\//;
const LARGEST_GIT_LOG_BYTES = 64 * 1024 ** 2;
const GIT_SETTINGS =
  /(?:^|\/)(?:\.git\/(?:.+\/)?(?:config|config\.worktree|FETCH_HEAD)|\.gitconfig|\.config\/git\/config)$/;
/** A password or a token in a remote's address. */
const LOGIN_IN_ADDRESS = /https?:\/\/(?:[^\s/@:]*:[^\s/@]+|[^\s/@:]{20,})@/;
/** Or in a header or a helper that git is told to use. */
const GIT_LOGIN = new RegExp(anyOf(LOGIN_IN_ADDRESS, /^\s*extraheader\s*=|(?:password|token)\s*=/), 'im');

/** The part of a path that names a folder of credentials, such as `.aws`. */
export function credentialFolderOf(path: string): string | undefined {
  return IN_FOLDER.exec(path)?.[1];
}

/** A folder's path ends in a slash. */
export function hasCredentialName(path: string): boolean {
  return (
    (NAMED.test(path.toLowerCase()) || IN_FOLDER.test(path) || KEY_ENDING.test(path)) &&
    !TEMPLATE.test(path) &&
    !CODE.test(path)
  );
}

/** `mayOpen` is asked before a file with a harmless name is read. */
export function isCredential(root: string, file: FileState, mayOpen: (file: FileState) => boolean): boolean {
  const { path, size } = file;
  if (path.includes('git')) {
    if (GIT_LOG.test(path)) return isRegular(file) && LOGIN_IN_ADDRESS.test(textOf(root, path, LARGEST_GIT_LOG_BYTES));
    if (GIT_DATA.test(path)) return false;
    if (GIT_SETTINGS.test(path)) return isRegular(file) && GIT_LOGIN.test(textOf(root, path));
  }
  if (hasCredentialName(path)) {
    if (!KEY_ENDING.test(path) || IN_FOLDER.test(path) || !isRegular(file)) return true;
    if (size > LARGEST_BYTES) return false;
    const text = textOf(root, path);
    return holdsCredential(text) || !PUBLIC.test(text);
  }
  if (size < SMALLEST_BYTES || size > LARGEST_BYTES || !isRegular(file)) return false;
  const name = nameOf(path);
  const isPlain = WORTH_OPENING.test(name);
  const isTelling = TELLING_NAME.test(name) || SHELL_STARTUP.test(name);
  if (!(isPlain || isTelling || SHELL_SCRIPT.test(name)) || TEMPLATE.test(path) || !mayOpen(file)) return false;
  const text = textOf(root, path);
  if ((isPlain && holdsCredential(text)) || OC_LOGIN.test(text)) return true;
  // A program or a config with a token among its lines is still needed by the job.
  return ASSIGNED_TOKEN.test(text) && (isTelling || !OTHER_THAN_ASSIGNMENT.test(text));
}

function holdsCredential(text: string): boolean {
  return CONTENTS.some((marks) => marks.every((mark) => mark.test(text)));
}

function textOf(root: string, path: string, mostBytes = LARGEST_BYTES): string {
  // Packing reports what cannot be read.
  return unlessFailing(() => readFileBytes(`${root}/${path}`, 'file', mostBytes).toString('latin1')) ?? '';
}
