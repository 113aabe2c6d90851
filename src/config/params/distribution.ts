import { usageError } from '../../errors.ts';

/** Turns a fraction in [0, 1) into a value, as JSON. */
export type Distribution = (fraction: number) => string;

const CALL = /^(uniform|loguniform)\s*\((.*)\)$/s;
/** What Optuna, Ray Tune, W&B and hyperopt call theirs. */
const OTHERS = /^(\w*uniform\w*|q?(log_?)?(normal|randn|randint))\s*\(.*,.*\)$/is;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const FORMS = 'Write uniform(0,0.5) or loguniform(1e-5,1e-2). For whole numbers, write a range such as 1..8.';
const DIGITS = 6;
const MOST_DIGITS = 17;

/** Reads `uniform(LOW,HIGH)` or `loguniform(LOW,HIGH)`. Gives `undefined` for text that is not meant as a distribution. */
export function parseDistribution(text: string): Distribution | undefined {
  const [, name, inside = ''] = CALL.exec(text) ?? [];
  if (!name && OTHERS.test(text)) throw usageError(`sortie cannot draw from ${text}.`, FORMS);
  if (!name) return undefined;
  const bounds = inside.split(',').map((bound) => (NUMBER.test(bound.trim()) ? Number(bound) : Number.NaN));
  const [low = 0, high = 0] = bounds;
  if (bounds.length !== 2 || !Number.isFinite(high - low)) throw usageError(`${text} needs two numbers.`, FORMS);
  if (low >= high) throw usageError(`In ${text}, the first bound is not below the second.`, FORMS);
  const isLog = name === 'loguniform';
  if (isLog && low <= 0)
    throw usageError(
      `${text} needs bounds above zero.`,
      'Give the values and not their exponents: loguniform(1e-5,1e-2).',
    );
  // Bounds that are close together need more digits to tell the values apart.
  const narrowness = Math.floor(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low)));
  const digits = Math.min(MOST_DIGITS, DIGITS + Math.max(0, narrowness));
  const [from, to] = isLog ? [Math.log(low), Math.log(high)] : [low, high];
  return (fraction) => {
    const place = from + fraction * (to - from);
    const rounded = Number((isLog ? Math.exp(place) : place).toPrecision(digits));
    // A program is to read every value as a float.
    return String(Math.min(high, Math.max(low, rounded))).replace(/^-?\d+$/, '$&.0');
  };
}
