/** OmegaConf's `${a.b}` and `???` get their meaning only once all sources are merged. Until then they are marked text. */
import type { Value } from '../../text/param-tree.ts';

const MARK = '\0deferred\0';
const MARK_IN_JSON = JSON.stringify(MARK).slice(0, -1);

export const MISSING = '???';

export interface Deferred {
  /** The file and the line. */
  where: string;
  text: string;
}

export function textFromYaml(text: string, where: string): string {
  return text === MISSING || text.includes('${') ? defer({ where, text }) : JSON.stringify(text);
}

export function defer({ where, text }: Deferred): string {
  return JSON.stringify(`${MARK}${where}\0${text}`);
}

export function asDeferred(value: Value | undefined): Deferred | undefined {
  if (typeof value !== 'string' || !value.startsWith(MARK_IN_JSON)) return undefined;
  const [where = '', ...rest] = (JSON.parse(value) as string).slice(MARK.length).split('\0');
  return { where, text: rest.join('\0') };
}

export function holdsDeferred(json: string): boolean {
  return json.includes(MARK_IN_JSON);
}

/** The JSON with each deferred value as its file has it. */
export function asWritten(json: string): string {
  return json.replace(/"\\u0000deferred\\u0000.*?\\u0000/g, '"');
}
