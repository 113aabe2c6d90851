import type * as Yaml from 'yaml';
import { usageError } from '../../job/errors.ts';
import { listOfValues, type Table, type Value } from '../../job/param-tree.ts';
import { lineAt } from './data-file.ts';
import { numberFromFile } from './values.ts';

/** Aliases can make a small file stand for a vast tree, or an endless one. */
const MOST_VALUES = 200_000;
const DEEPEST = 100;

/** Reads YAML 1.2, with anchors and `<<`, and keeps each number as it is written. */
export function valueFromYaml(text: string, path: string): Value {
  // Not an import, which every start of sortie would pay for.
  const yaml: typeof Yaml = require('yaml');
  const refuse = (at: number | undefined, cause: string, fix: string) =>
    usageError(`${path}:${lineAt(text, at ?? 0)}: ${cause}`, fix);
  const documents = yaml.parseAllDocuments(text, { prettyErrors: false, schema: 'core' });
  const [problem] = documents.flatMap(({ errors, warnings }) => [
    ...errors,
    ...warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED'),
  ]);
  if (problem) {
    const line = text.split('\n')[lineAt(text, problem.pos[0]) - 1] ?? '';
    const fix = /[^\S \t]|\p{Cf}/u.test(line)
      ? 'Retype the line: it holds a no-break space or an invisible character.'
      : 'Write key: value, indent with spaces, and quote text that holds a colon.';
    throw refuse(problem.pos[0], `This is not valid YAML: ${problem.message}.`, fix);
  }
  const [document, second] = documents.filter(({ contents }) => !yaml.isScalar(contents) || contents.value !== null);
  if (second) throw refuse(second.range[0], 'A second document starts here.', 'Give each one a file of its own.');
  let count = 0;

  function convert(node: unknown, depth: number): Value {
    const at = yaml.isNode(node) ? node.range?.[0] : undefined;
    if (++count > MOST_VALUES || depth > DEEPEST)
      throw refuse(at, 'This has too many values, or is nested too deep.', 'Look for an alias that holds itself.');
    if (yaml.isAlias(node)) {
      const target = node.resolve(document as Yaml.Document);
      if (target) return convert(target, depth + 1);
      throw refuse(at, `No anchor is named ${node.source}.`, 'Quote text that starts with *.');
    }
    if (yaml.isSeq(node)) return listOfValues(node.items.map((item) => convert(item, depth + 1)));
    if (yaml.isMap(node)) return table(node, depth);
    if (!yaml.isScalar(node)) return 'null';
    const { value, source = '' } = node;
    if (typeof value === 'number') return numberFromFile(source);
    if (node.type === 'PLAIN' && /^[“‘].*[”’]$/.test(source))
      throw refuse(at, 'These quotes are curly, and would be part of the text.', 'Replace them with straight ones.');
    return JSON.stringify(typeof value === 'boolean' || value === null ? value : source);
  }

  function table({ items }: Yaml.YAMLMap, depth: number): Table {
    const entries: Table = new Map();
    for (const { key, value } of items) {
      const at = yaml.isNode(key) ? key.range?.[0] : undefined;
      if (!yaml.isScalar(key)) throw refuse(at, 'This key is not a name.', 'Quote text that starts with { or [.');
      const name = key.source ?? String(key.value);
      if (key.type === 'PLAIN' && /[^\S ]|\p{Cf}/u.test(name))
        throw refuse(at, 'This key holds a no-break space or an invisible character.', 'Retype the line.');
      if (name !== '<<' || key.type !== 'PLAIN') entries.set(name, convert(value, depth + 1));
      else {
        for (const source of yaml.isSeq(value) ? value.items : [value]) {
          const inherited = convert(source, depth + 1);
          if (!(inherited instanceof Map)) throw refuse(at, '<< merges only tables.', 'Write <<: *anchor.');
          for (const [name, child] of inherited) if (!entries.has(name)) entries.set(name, child);
        }
      }
    }
    return entries;
  }

  return document ? convert(document.contents, 0) : new Map();
}
