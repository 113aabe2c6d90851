import { fileURLToPath, pathToFileURL } from 'node:url';
import type { AnySchemaObject, Options, ValidateFunction } from 'ajv';
import { messageOf, SortieError, usageError } from '../../errors.ts';
import { readTextFile } from '../../system/text-file.ts';
import { JsonError, parseExactJson } from '../../text/exact-json.ts';
import { toJson } from '../../text/param-tree.ts';

const MOST_BYTES = 4 * 1024 ** 2;

/** Compiles a JSON Schema. A `$ref` may name a file; nothing is ever fetched. */
export async function compileSchema(path: string, note: (text: string) => void): Promise<ValidateFunction> {
  const warnings = new Set<string>();
  const options: Options = {
    allErrors: true,
    verbose: true,
    strict: false,
    // A misspelt rule would otherwise check nothing, in silence.
    strictSchema: 'log',
    logger: { log() {}, error() {}, warn: (text) => warnings.add(String(text)) },
    validateFormats: false,
    // In binary, 0.3 is no multiple of 0.1.
    multipleOfPrecision: 9,
    loadSchema: async (uri) => {
      if (uri.startsWith('file:///')) return readSchema(fileURLToPath(uri)).schema;
      throw usageError(
        `The schema ${path} refers to ${uri}, and sortie fetches nothing.`,
        'Save that schema beside this one, and refer to it by its file name.',
      );
    },
  };
  const { schema, isOldDraft } = readSchema(path);
  const ajv = isOldDraft
    ? new (await import('ajv')).default.Ajv(options)
    : new (await import('ajv/dist/2020.js')).default.Ajv2020(options);
  try {
    const validate = await ajv.compileAsync({ $id: pathToFileURL(path).href, ...schema, $async: false });
    const unknown = [...warnings].flatMap((text) => /unknown keyword: "(?!x-)(.*)"/.exec(text)?.[1] ?? []);
    if (unknown.length)
      note(`The schema ${path} has words that are no rules, and check nothing: ${unknown.join(', ')}`);
    return validate;
  } catch (error) {
    if (error instanceof SortieError) throw error;
    const first = ajv.errors?.[0];
    const allowed = first?.params.allowedValues ? `: ${first.params.allowedValues.join(', ')}` : '';
    const cause = first ? `${first.instancePath} ${first.message}${allowed}` : messageOf(error);
    throw usageError(
      `${path} is not a valid JSON Schema: ${cause}.`,
      `It is read as draft ${isOldDraft ? '7' : '2020-12'}.`,
    );
  }
}

/** `$schema` only chooses the draft. The validator would take any other spelling of it for a schema to fetch. */
function readSchema(path: string): { schema: AnySchemaObject; isOldDraft: boolean } {
  const text = readTextFile(path, 'schema', MOST_BYTES);
  try {
    const tree = parseExactJson(text);
    if (typeof tree === 'string') throw new JsonError('it must be an object, in { }', 0);
    const { $schema, ...schema } = JSON.parse(toJson(tree));
    return { schema, isOldDraft: /draft-0\d/.test(String($schema)) };
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    const line = text.slice(0, error.at).split('\n').length;
    throw usageError(
      `Cannot read the schema ${path}, line ${line}: ${error.message}.`,
      'A schema is JSON, with no comments.',
    );
  }
}
