import { type Document, parseAllDocuments, parseDocument } from 'yaml';
import { usageError } from '../../errors.ts';
import { ifPresent, readTextFile } from '../../system/text-file.ts';
import { copyingFix } from '../../text/syntax-hint.ts';

/** For a kubeconfig, and for the certificates, keys and tokens that it names. */
export const KUBE_FILE_BYTES = 16 * 1024 ** 2;

export const FIX_KUBECONFIG = 'Fix the kubeconfig, or get it anew.';

/** A kubeconfig with its layout and comments, or `undefined` if there is no such file. */
export function readKubeconfig(file: string): { document: Document; content: unknown } | undefined {
  const text = ifPresent(() => readTextFile(file, 'kubeconfig', KUBE_FILE_BYTES))?.replaceAll('\r', '\n');
  if (text === undefined) return undefined;
  // kubectl reads the first document, and lets a key be repeated.
  const [document = parseDocument('')] = parseAllDocuments(text, { merge: true, uniqueKeys: false, logLevel: 'error' });
  const [error] = document.errors;
  try {
    if (!error) return { document, content: document.toJS() };
  } catch {
    // An alias has no anchor.
  }
  // The parser's own message quotes the text, which may be a token.
  const line = error?.linePos?.[0].line;
  const fix = error?.code === 'TAB_AS_INDENT' ? 'Indent with spaces, not tabs.' : line && copyingFix(text, line);
  throw usageError(`${file}${line ? `:${line}` : ''}: this is not valid YAML.`, fix || FIX_KUBECONFIG);
}
