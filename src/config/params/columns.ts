/** What a CSV file's columns mean to pandas. */
import { isJsonNumber } from '../../text/exact-json.ts';
import { INFINITY } from '../../text/param-values.ts';

/** The words of `read_csv`'s `na_values`. A spreadsheet's `#N/A` is an error, and is refused. */
export const NO_VALUE = /^(NA|N\/A|n\/a|<NA>|NULL|None|-?(NaN|nan)|-?1\.#(IND|QNAN))$/;

const WHOLE_FLOAT = /^-?\d{1,15}\.0$/;
const INFINITE = /^"[-+]?inf(inity)?"$/i;

type Column = (string | undefined)[];

/** `to_csv` gives the index no name, and a second round through pandas names it. */
export function indexColumns(names: string[]): Set<number> {
  const firstNamed = names.findIndex(Boolean);
  return new Set(names.flatMap((name, at) => (at < firstNamed || /^Unnamed: \d+(\.\d+)?$/.test(name) ? at : [])));
}

/** Types that only a whole column shows. `own` is the job's own value for its key. */
export function typedColumn(column: Column, own: string | undefined): Column {
  const given = column.filter((json): json is string => json !== undefined && json !== 'null');
  // One gap makes pandas write a column of integers as floats.
  const ownIsFloat = own !== undefined && isJsonNumber(own) && /[.eE]/.test(own);
  if (given.length < column.length && !ownIsFloat && given.every((json) => WHOLE_FLOAT.test(json)))
    return column.map((json) => json?.replace(/\.0$/, ''));
  if (!given.every((json) => isJsonNumber(json) || INFINITE.test(json))) return column;
  return column.map((json) => json?.replace(/^"\+?(-?)inf.*/i, `$1${INFINITY}`));
}
