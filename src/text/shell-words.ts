/** Turns users' text into POSIX shell words that stay data. */

export function quote(text: string): string {
  return /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(text) && !/^\w+\+?=/.test(text)
    ? text
    : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function quoteAll(words: string[]): string {
  return words.map(quote).join(' ');
}

const VARIABLE = /\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*)|\$)/g;

function withHome(template: string): string {
  return template.replace(/^~(?=\/|$)/, () => '$HOME');
}

/** A word in which a leading `~`, `$NAME` and `${NAME}` expand, and `$$` is one `$`. An unset name is fatal. */
export function expandingWord(template: string): string {
  const text = withHome(template);
  let word = '';
  let end = 0;
  for (const match of text.matchAll(VARIABLE)) {
    if (match.index > end) word += quote(text.slice(end, match.index));
    const name = match[1] ?? match[2];
    word += name ? `"\${${name}:?is not set on this cluster}"` : quote('$');
    end = match.index + match[0].length;
  }
  return end < text.length || !word ? word + quote(text.slice(end)) : word;
}

/** What `expandingWord` gives under this environment, or `undefined` if a name is not set. */
export function expand(template: string, env: NodeJS.ProcessEnv): string | undefined {
  if (variablesIn(template).some((name) => !env[name])) return undefined;
  return withHome(template).replace(VARIABLE, (word, braced, bare) =>
    word === '$$' ? '$' : String(env[braced ?? bare]),
  );
}

/** The variables that `expandingWord` reads. */
export function variablesIn(template: string): string[] {
  return [...withHome(template).matchAll(VARIABLE)].flatMap((match) => match[1] ?? match[2] ?? []);
}

/** A path that `expandingWord` leaves as it is. */
export function literalTemplate(path: string): string {
  return path.replaceAll('$', () => '$$');
}

/** One `name=value` line for each entry. A missing value is the empty string, and so is `false`. */
export function assignments(values: Record<string, string | number | boolean | undefined>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}=${quote(value === true ? 'yes' : value === false ? '' : String(value ?? ''))}\n`)
    .join('');
}
