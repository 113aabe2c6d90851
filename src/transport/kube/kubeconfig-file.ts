import { readFileSync } from 'node:fs';
import { type Document, parseAllDocuments, parseDocument } from 'yaml';
import { messageOf, usageError } from '../../job/errors.ts';
import { unlessMissing } from '../../system/files.ts';

export const FIX_KUBECONFIG = 'Fix the kubeconfig, or get it anew.';

/** A kubeconfig with its layout and comments, or `undefined` if there is no such file. */
export function readKubeconfig(file: string): { document: Document; content: unknown } | undefined {
  const text = readText(file);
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
  throw usageError(`${file}${line ? `:${line}` : ''}: this is not valid YAML.`, FIX_KUBECONFIG);
}

/** PowerShell's `>` writes UTF-16. */
function readText(file: string): string | undefined {
  try {
    const bytes = unlessMissing(() => readFileSync(file));
    if (!bytes) return undefined;
    if (bytes[0] === 0xfe && bytes[1] === 0xff) bytes.swap16();
    const text = bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8');
    return text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  } catch (error) {
    throw usageError(`Cannot read ${file}: ${messageOf(error)}`, 'Name a kubeconfig file that you may read.');
  }
}
