import { usageError } from '../../errors.ts';

/** Values that can be counted without being made. Each is JSON. */
export interface Range {
  count: number;
  at(index: number): string;
}

const NUMBER = String.raw`-?(?:\d{1,40}(?:\.\d{1,40})?|\.\d{1,40})(?:[eE][+-]?\d{1,2})?`;
const RANGE = new RegExp(String.raw`^(${NUMBER}) *\.\. *(${NUMBER})(?: *: *(?:(${NUMBER})|log *(\d+)))?$`);
const FORMS = 'Write 1..5, 0..1:0.25 with a step, or 1e-5..1e-2:log4 for four values on a log scale.';
const LOG_DIGITS = 6;

/** Reads `FIRST..LAST`, with `:STEP` or `:logCOUNT`. Gives `undefined` for text that is not meant as a range. */
export function parseRange(text: string): Range | undefined {
  if (!/^-?\.?\d[\d.eE+-]* *\.\./.test(text)) return undefined;
  const [, first, last, step, count] = RANGE.exec(text) ?? [];
  if (!first || !last || text.includes('...')) throw usageError(`${JSON.stringify(text)} is not a range.`, FORMS);
  return count ? logRange(Number(first), Number(last), Number(count)) : stepRange(first, last, step);
}

/** Hydra's `range(STOP)` and `range(START, STOP, STEP)`, which leave out STOP. One float makes all values floats. */
export function halfOpenRange(call: string, numbers: string[]): Range {
  const fix = 'Write range(START,STOP) or range(START,STOP,STEP). STOP is left out.';
  if (numbers.length > 3 || !numbers.every((number) => new RegExp(`^${NUMBER}$`).test(number)))
    throw usageError(`${JSON.stringify(call)} is not a range.`, fix);
  const [start = '', stop = '', step = '1'] = numbers.length > 1 ? numbers : ['0', ...numbers];
  const hasFloat = numbers.some((number) => /[.eE]/.test(number));
  const { places, from, to, given } = scaled([start, stop, step], hasFloat ? 1 : 0);
  if ((to - from) * given <= 0n) throw usageError(`${call} has no values.`, fix);
  const count = Number((to - from - (given > 0n ? 1n : -1n)) / given + 1n);
  return { count, at: (index) => withPoint(from + given * BigInt(index), places) };
}

/** In whole multiples of the smallest decimal place, so that 0.1 + 0.2 is 0.3 and a 64-bit seed stays exact. */
function scaled(numbers: string[], fewestPlaces: number): { places: number; from: bigint; to: bigint; given: bigint } {
  const decimals = numbers.map(decimal);
  const places = Math.max(fewestPlaces, ...decimals.map((number) => number.places));
  const whole = decimals.map((number) => number.digits * 10n ** BigInt(places - number.places));
  const [from, to, given] = whole as [bigint, bigint, bigint];
  return { places, from, to, given };
}

function stepRange(first: string, last: string, step: string | undefined): Range {
  const { places, from, to, given } = scaled([first, last, step ?? '1'], 0);
  if (step === undefined && places > 0) throw usageError(`${first}..${last} has fractions, and no step.`, FORMS);
  if (given === 0n || (given < 0n && to > from))
    throw usageError(`A step of ${step} never gets from ${first} to ${last}.`, 'Give a step above zero.');
  const stride = given > 0n && to < from ? -given : given;
  // As in a shell's {001..010}.
  const width = places === 0 && [first, last].some((end) => /^0\d+$/.test(end)) && from >= 0n && to >= 0n;
  const format = (value: bigint): string =>
    width ? JSON.stringify(String(value).padStart(Math.max(first.length, last.length), '0')) : withPoint(value, places);
  return { count: Number((to - from) / stride + 1n), at: (index) => format(from + stride * BigInt(index)) };
}

function logRange(first: number, last: number, count: number): Range {
  if (first <= 0 || last <= 0) throw usageError('A log range needs both ends above zero.', FORMS);
  if (count < 2) throw usageError('A log range has two values or more.', FORMS);
  const step = Math.log10(last / first) / (count - 1);
  // Enough digits to tell neighbours apart.
  const digits = Math.min(15, Math.max(LOG_DIGITS, Math.ceil(-Math.log10(Math.abs(step))) + 2));
  const at = (index: number): number => {
    if (index === 0 || index === count - 1) return index ? last : first;
    const value = first * 10 ** (step * index);
    const close = Number(value.toPrecision(13));
    return Number.isInteger(close) ? close : Number(value.toPrecision(digits));
  };
  return { count, at: (index) => String(at(index)) };
}

function decimal(written: string): { digits: bigint; places: number } {
  const [mantissa = '', exponent = '0'] = written.toLowerCase().split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), places: fraction.length - Number(exponent) };
}

/** With `places`, one of them always stays, so that a program reads every value as the same type. */
function withPoint(value: bigint, places: number): string {
  if (!places) return String(value);
  const digits = String(value < 0n ? -value : value).padStart(places + 1, '0');
  return `${value < 0n ? '-' : ''}${digits.slice(0, -places)}.${digits.slice(-places).replace(/(?<=\d)0+$/, '')}`;
}
