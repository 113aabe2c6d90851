import type * as Yaml from 'yaml';
import { usageError } from '../../errors.ts';
import { isJsonNumber } from '../../text/exact-json.ts';
import { DEEPEST, listOfValues, type Table, type Value } from '../../text/param-tree.ts';
import { copyingFix } from '../../text/syntax-hint.ts';
import { textFromYaml } from './deferred.ts';
import { hasOddBase, plainScalar } from './yaml-scalar.ts';

/** Aliases can make a small file stand for a vast tree, or an endless one. */
const MOST_VALUES = 200_000;
const MOST_CHARACTERS = 16 * 1024 ** 2;
const MOST_NOTES = 3;

const STANDARD_TAG = 'tag:yaml.org,2002:';
/** What the JSON of a scalar with each tag looks like. */
const TYPED: Record<string, RegExp> = { int: /^-?\d+$/, float: /^-?\d|^"nan/, bool: /^(true|false)$/, null: /^null$/ };

/** Reads YAML as OmegaConf does, and keeps each number's digits. `${...}` and `???` are deferred. */
export function valueFromYaml(text: string, path: string, notes: string[]): Value {
  // Not an import, which every start of sortie would pay for.
  const yaml: typeof Yaml = require('yaml');
  const lineCounter = new yaml.LineCounter();
  const where = (at = 0): string => `${path}:${lineCounter.linePos(at).line}`;
  const refuse = (at: number | undefined, cause: string, fix: string) => usageError(`${where(at)}: ${cause}`, fix);
  // The library's own check of keys, like its search for an anchor, takes quadratic time.
  const options = { prettyErrors: false, schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false, lineCounter };
  const documents = yaml.parseAllDocuments(text, options);
  const [problem] = documents.flatMap(({ errors }) => errors);
  if (problem) {
    const fix =
      copyingFix(text, lineCounter.linePos(problem.pos[0]).line) ??
      'Write key: value, indent with spaces, and quote text that holds a colon.';
    throw refuse(problem.pos[0], `This is not valid YAML: ${problem.message}.`, fix);
  }
  const [document, second] = documents.filter(
    ({ contents }) => !yaml.isScalar(contents) || scalar(contents) !== 'null',
  );
  if (second) throw refuse(second.range[0], 'A second document starts here.', 'Give each one a file of its own.');
  const anchors = new Map<string, Yaml.Node>();
  const targets = new Map<Yaml.Alias, Yaml.Node>();
  const oddNumbers = new Set<string>();
  let [count, characters] = [0, 0];

  function convert(node: unknown, depth: number, isCopy: boolean): Value {
    if (!yaml.isNode(node)) return 'null';
    const at = node.range?.[0];
    if (yaml.isScalar(node)) characters += node.source?.length ?? 0;
    if (++count > MOST_VALUES || depth > DEEPEST || characters > MOST_CHARACTERS)
      throw refuse(at, 'This has too many values, or is nested too deep.', 'Look for an alias that holds itself.');
    if (yaml.isAlias(node)) {
      const target = targets.get(node) ?? anchors.get(node.source);
      if (!target) throw refuse(at, `No anchor is named ${node.source}.`, 'Quote text that starts with *.');
      targets.set(node, target);
      return convert(target, depth + 1, true);
    }
    if (node.anchor && !isCopy) anchors.set(node.anchor, node);
    if (yaml.isScalar(node)) {
      const [json, source = ''] = [scalar(node), node.source];
      if (isJsonNumber(json) && hasOddBase(source) && oddNumbers.size < MOST_NOTES)
        oddNumbers.add(`${where(at)}: ${source} is the number ${json}, as in OmegaConf. For text, put it in quotes.`);
      return json;
    }
    if (node.tag && !/^tag:yaml.org,2002:(map|seq)$/.test(node.tag)) throw unknownTag(node);
    if (yaml.isSeq(node)) return listOfValues(node.items.map((item) => convert(item, depth + 1, isCopy)));
    return table(node as Yaml.YAMLMap, depth, isCopy);
  }

  function unknownTag({ tag, range }: Yaml.Node): Error {
    const cause = `This value cannot have the tag ${tag?.replace(STANDARD_TAG, '!!')}.`;
    return refuse(range?.[0], cause, 'Remove the tag, or quote text that starts with !.');
  }

  function scalar(node: Yaml.Scalar): string {
    const { tag, type, source = '', range } = node;
    const kind = tag?.replace(STANDARD_TAG, '');
    if (kind && kind !== 'str') {
      const json = plainScalar(source) ?? '';
      if (!Object.hasOwn(TYPED, kind) || !TYPED[kind]?.test(json)) throw unknownTag(node);
      return kind === 'float' ? json.replace(/^-?\d+$/, '$&.0') : json;
    }
    if (type === 'PLAIN' && /^[“‘].*[”’]$/.test(source))
      throw refuse(
        range?.[0],
        'These quotes are curly, and would be part of the text.',
        'Replace them with straight ones.',
      );
    return (type === 'PLAIN' && !kind && plainScalar(source)) || textFromYaml(source, where(range?.[0]));
  }

  function table({ items }: Yaml.YAMLMap, depth: number, isCopy: boolean): Table {
    const entries: Table = new Map();
    const written = new Set<string>();
    for (const { key, value } of items) {
      const at = yaml.isNode(key) ? key.range?.[0] : undefined;
      if (!yaml.isScalar(key)) throw refuse(at, 'This key is not a name.', 'Quote text that starts with { or [.');
      const name = key.source ?? '';
      characters += name.length;
      if (key.type === 'PLAIN' && /[^\S ]|\p{Cf}/u.test(name))
        throw refuse(at, 'This key holds a no-break space or an invisible character.', 'Retype the line.');
      if (written.has(name)) throw refuse(at, `The key ${JSON.stringify(name)} is given twice.`, 'Remove one.');
      written.add(name);
      if (name !== '<<' || key.type !== 'PLAIN') {
        entries.set(name, convert(value, depth + 1, isCopy));
        continue;
      }
      for (const source of yaml.isSeq(value) ? value.items : [value]) {
        const inherited = convert(source, depth + 1, isCopy);
        if (!(inherited instanceof Map)) throw refuse(at, '<< merges only tables.', 'Write <<: *anchor.');
        for (const [name, child] of inherited) if (!entries.has(name)) entries.set(name, child);
      }
    }
    return entries;
  }

  const value = document ? convert(document.contents, 0, false) : new Map();
  notes.push(...oddNumbers);
  return value;
}
