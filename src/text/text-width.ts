import { stripVTControlCharacters } from 'node:util';
import type * as StringWidth from 'string-width';
import { lazy } from './lazy.ts';

// Its Unicode tables take longer to load than most commands take to run.
const stringWidth = lazy(() => (require('string-width') as typeof StringWidth).default);

/** The columns that text takes on a terminal. */
export function widthOf(text: string): number {
  return /[^\0-\x7f]/.test(text) ? stringWidth()(text) : stripVTControlCharacters(text).length;
}

export function padded(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - widthOf(text)));
}
