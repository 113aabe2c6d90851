/** One token of a glob: an escape, stars, a class, or any other character. */
const TOKEN = /\\.|(?<=^|\/)\*\*(?:\/|$)|\*+|\[[!^]?\]?(?:\[:\w+:\]|[^\]/])*\]|./gsu;
/** awk goes by bytes, and a character outside ASCII is several. */
const WIDE = '[^ -~][^ -~]+';

/** A regular expression for awk that matches what `globMatcher` does: these globs' files, and all in their folders. */
export function globPattern(globs: string[]): string {
  const trimmed = globs.map((glob) => glob.replace(/^(\.\/)+|\/+$/g, '').replace(/^\.?$/, '**'));
  return `^(${trimmed.flatMap(withoutBraces).map(patternOf).join('|')})(/.*)?$`;
}

/** `a{b,c}` is `ab` and `ac`. `{1..3}` is `[1-3]`. */
function withoutBraces(glob: string): string[] {
  const [whole, inner = ''] = /(?<!\\)\{([^{}]*(?:,|\.\.)[^{}]*)\}/.exec(glob) ?? [];
  if (!whole) return [glob];
  const choices = inner.includes(',') ? inner.split(',') : [`[${inner.split('..').sort().join('-')}]`];
  return choices.flatMap((choice) => withoutBraces(glob.replace(whole, () => choice)));
}

function patternOf(glob: string): string {
  return glob.replace(TOKEN, (token) => {
    if (token === '**/') return '(.*/)?';
    if (token.startsWith('*')) return '[^/]*';
    if (token === '?') return `([^/]|${WIDE})`;
    // A name may also hold the brackets themselves.
    if (/^\[.+\]$/s.test(token)) return `(${token.replace(/^\[[!^](.*)\]$/s, `[^$1/]|${WIDE}`)}|${literal(token)})`;
    return literal(token.replace(/^\\(?=.)/s, ''));
  });
}

/** Awks differ on a backslash before most signs, and agree on a class. */
function literal(text: string): string {
  return text.replace(/[\\^]|[.[$()*+?{}|]/g, (sign) => ('\\^'.includes(sign) ? `\\${sign}` : `[${sign}]`));
}
