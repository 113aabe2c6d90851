import type { Document } from 'yaml';
import { messageOf, usageError } from '../errors.ts';
import { readTextFile } from '../system/text-file.ts';
import { copyingFix } from '../text/syntax-hint.ts';

const MANIFEST_BYTES = 1024 ** 2;

export function readManifestText(path: string): string {
  return readTextFile(path, 'manifest', MANIFEST_BYTES);
}

/** Gives the one Kubernetes object in a YAML or JSON text. `path` is for messages. */
export async function parseManifest(text: string, path: string): Promise<Record<string, unknown>> {
  const { isScalar, parseAllDocuments } = await import('yaml');
  const documents = parseAllDocuments(text, {
    version: '1.1',
    logLevel: 'silent',
    uniqueKeys: false,
  }).filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  const [document, another] = documents;
  const [error] = document?.errors ?? [];
  if (error)
    throw usageError(
      `${path}: ${error.message.split('\n')[0]}`,
      copyingFix(text, error.linePos?.[0].line ?? 1) ?? 'Fix that line.',
    );
  if (another)
    throw usageError(
      `${path} has ${documents.length} objects, and a workload is one.`,
      'Create the others beforehand.',
    );
  const object = document && (await contentOf(document, path));
  // YAML reads a bare {{name}} as a table inside a table.
  if (/"\{ ?\w+( ?\| ?number)?(: null)? ?\}":null/.test(JSON.stringify(object ?? null)))
    throw usageError(
      `${path} has a placeholder without quotes.`,
      'Write it like "{{name}}", or for a number "{{nodes|number}}".',
    );
  if (/^[\w.-]+(\/\w+)?$/.test(object?.apiVersion ?? '') && typeof object.kind === 'string') return object;
  throw usageError(`${path} is not a Kubernetes object.`, 'It needs an apiVersion and a kind.');
}

async function contentOf(document: Document, path: string): Promise<ReturnType<Document['toJS']>> {
  const { isScalar, visit } = await import('yaml');
  // The library's own check of keys takes quadratic time.
  visit(document, {
    Map(_, { items }) {
      const names = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        if (names.has(key.value)) throw usageError(`${path}: The key ${key.source} is given twice.`, 'Remove one.');
        names.add(key.value);
      }
    },
  });
  try {
    // An alias may lack its anchor, or hold itself.
    return JSON.parse(JSON.stringify(document.toJS()));
  } catch (error) {
    throw usageError(`${path}: ${messageOf(error).split('\n')[0]}.`, 'Check its anchors and aliases.');
  }
}
