import { usageError } from '../job/errors.ts';
import { readTextFile } from '../system/text-file.ts';

const MANIFEST_BYTES = 1024 ** 2;

export function readManifestText(path: string): string {
  return readTextFile(path, 'manifest', MANIFEST_BYTES);
}

/** Gives the one Kubernetes object in a YAML or JSON text. `path` is for messages. */
export async function parseManifest(text: string, path: string): Promise<Record<string, unknown>> {
  const { parseAllDocuments } = await import('yaml');
  const documents = parseAllDocuments(text, {
    version: '1.1',
    logLevel: 'silent',
  }).filter(({ contents }) => contents?.toString() !== 'null');
  const [document, another] = documents;
  if (document?.errors[0]) throw usageError(`${path}: ${document.errors[0].message.split('\n')[0]}`, 'Fix that line.');
  if (another)
    throw usageError(
      `${path} has ${documents.length} objects, and a workload is one.`,
      'Create the others beforehand.',
    );
  const object = document?.toJS();
  // YAML reads a bare {{name}} as a table inside a table.
  if (/"\{ ?\w+( ?\| ?number)?(: null)? ?\}":null/.test(JSON.stringify(object ?? null)))
    throw usageError(
      `${path} has a placeholder without quotes.`,
      'Write it like "{{name}}", or for a number "{{nodes|number}}".',
    );
  if (/^[\w.-]+(\/\w+)?$/.test(object?.apiVersion ?? '') && typeof object.kind === 'string') return object;
  throw usageError(`${path} is not a Kubernetes object.`, 'It needs an apiVersion and a kind.');
}
