import { usageError } from '../errors.ts';
import { ifPresent, readTextFile } from '../system/text-file.ts';
import { nameOf } from './paths.ts';

const MOST_BYTES = 1024 ** 2;
const MOST_LINES = 20_000;
const STAR = '[^/]*';
const NEVER = '(?!)';
const GLOB_TOKEN = /\*+|\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^\]\\])*\]|\\.|./gs;
const SET_TOKEN = /\[:([a-z]+):\]|(\\.|.)(?:-(\\.|.))?/gs;
const NAMED_SETS: Record<string, string> = {
  alnum: 'a-zA-Z0-9',
  alpha: 'a-zA-Z',
  blank: ' \\t',
  cntrl: '\\x00-\\x1f\\x7f',
  digit: '0-9',
  graph: '!-~',
  lower: 'a-z',
  print: ' -~',
  punct: '!-/:-@\\[-`{-~',
  space: ' \\t\\n\\r',
  upper: 'A-Z',
  xdigit: '0-9a-fA-F',
};

/** One line of an ignore file. */
export interface Pattern {
  /** Its place in the file. A later pattern wins. */
  order: number;
  negated: boolean;
  foldersOnly: boolean;
  /** With a slash, a pattern matches a whole path. Without one, it matches a name at any depth. */
  anchored: boolean;
  /** The globs between its slashes. */
  parts: string[];
  regex: RegExp;
}

/**
 * A file in gitignore syntax. Each path is matched alone, whatever became of the folders above it. That is what lets
 * `.sortieignore` add a file inside an ignored folder, and what the libraries for this syntax do not offer.
 */
export class PatternList {
  readonly patterns: Pattern[];
  // Most paths match nothing, and three expressions say so much sooner than a hundred.
  private readonly anyEnding: RegExp;
  private readonly anyName: RegExp;
  private readonly anyPath: RegExp;

  constructor(text: string) {
    this.patterns = text.split(/\r?\n/).flatMap((line, order) => parseLine(line, order) ?? []);
    const names = this.patterns.filter((pattern) => !pattern.anchored).map(sourceOf);
    // `*.log` is looked for as an ending, since each leading star would scan the name anew.
    const endings = names.filter((name) => name.startsWith(STAR)).map((name) => name.slice(STAR.length));
    this.anyEnding = new RegExp(`${unionOf(endings)}$`, 's');
    this.anyName = wholeMatch(unionOf(names.filter((name) => !name.startsWith(STAR))));
    this.anyPath = wholeMatch(unionOf(this.patterns.filter((pattern) => pattern.anchored).map(sourceOf)));
  }

  lastMatch(path: string, isFolder: boolean, counts?: (pattern: Pattern) => boolean): Pattern | undefined {
    const name = nameOf(path);
    if (!this.anyEnding.test(name) && !this.anyName.test(name) && !this.anyPath.test(path)) return undefined;
    return this.patterns.findLast(
      (pattern) =>
        (isFolder || !pattern.foldersOnly) &&
        pattern.regex.test(pattern.anchored ? path : name) &&
        (counts?.(pattern) ?? true),
    );
  }
}

/** Gives `undefined` if the file is missing or holds no pattern. */
export function readPatterns(root: string, path: string): PatternList | undefined {
  const text = ifPresent(() => readTextFile(`${root}/${path}`, 'ignore file', MOST_BYTES)) ?? '';
  if (text.split('\n', MOST_LINES + 2).length > MOST_LINES + 1)
    throw usageError(
      `${root}/${path} has over ${MOST_LINES} lines.`,
      'List folders or wildcards in place of single files.',
    );
  const list = new PatternList(text);
  return list.patterns.length > 0 ? list : undefined;
}

/** Whether an anchored pattern could match something below a folder. */
export function reachesInto({ parts }: Pattern, folder: string): boolean {
  const names = folder.split('/');
  for (const [depth, name] of names.entries()) {
    const part = parts[depth];
    if (part === '**') return true;
    if (part === undefined || !wholeMatch(translateGlob(part)).test(name)) return false;
  }
  return parts.length > names.length;
}

function parseLine(line: string, order: number): Pattern | undefined {
  if (line.startsWith('#')) return undefined;
  const negated = line.startsWith('!');
  const trimmed = line.slice(negated ? 1 : 0).replace(/(\\.)| +$/gs, '$1');
  const foldersOnly = trimmed.endsWith('/');
  const glob = foldersOnly ? trimmed.slice(0, -1) : trimmed;
  if (!glob) return undefined;
  const anchored = glob.includes('/');
  const parts = splitAtSlashes(glob.replace(/^\//, ''));
  const regex = wholeMatch(parts.map((part, index) => translatePart(part, index === parts.length - 1)).join(''));
  return { order, negated, foldersOnly, anchored, parts, regex };
}

/** A slash between brackets, as in `[^/]`, does not count. */
function splitAtSlashes(glob: string): string[] {
  const parts = [''];
  for (const token of glob.match(GLOB_TOKEN) ?? []) {
    if (token === '/' || token === '\\/') parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts;
}

function translatePart(part: string, isLast: boolean): string {
  if (part === '**') return isLast ? '.+' : '(?:.+/)?';
  return translateGlob(part) + (isLast ? '' : '/');
}

function translateGlob(glob: string): string {
  return glob.replace(GLOB_TOKEN, (token) => {
    if (token.startsWith('*')) return STAR;
    if (token === '?') return '[^/]';
    // As in git, a pattern with an open bracket or a last backslash matches nothing.
    if (token === '[' || token === '\\') return NEVER;
    return token.startsWith('[') ? translateSet(token.slice(1, -1)) : literal(token.slice(-1));
  });
}

function translateSet(set: string): string {
  const inverted = /^[!^]/.test(set);
  const members = set.slice(inverted ? 1 : 0).replace(SET_TOKEN, (token, name?: string, from = token, to = from) => {
    if (name) return NAMED_SETS[name] ?? '';
    const [low, high] = [from.slice(-1), to.slice(-1)];
    return low < high ? `${literal(low)}-${literal(high)}` : literal(low);
  });
  return members ? `(?!/)[${inverted ? '^' : ''}${members}]` : NEVER;
}

function literal(character: string): string {
  return character.replace(/[\\^$.*+?()[\]{}|-]/, '\\$&');
}

function wholeMatch(source: string): RegExp {
  return new RegExp(`^${source}$`, 's');
}

function sourceOf({ regex }: Pattern): string {
  return regex.source.slice(1, -1);
}

function unionOf(sources: string[]): string {
  return sources.length > 0 ? `(?:${sources.join('|')})` : NEVER;
}
