import { INFINITY, numberFromFile } from '../../text/param-values.ts';

// PyYAML's resolvers for YAML 1.1, and OmegaConf's addition for floats like 1e-4.
const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^[-+]?(0b_*[01][01_]*|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*|0x_*[\da-fA-F][\da-fA-F_]*)$/;
const FLOATS = [
  /^[-+]?\d[\d_]*\.[\d_]*([eE][-+]\d+)?$/,
  /^[-+]?\d+(_\d+)*(\.[\d_]*)?[eE][-+]?\d+$/,
  /^\.\d[\d_]*([eE][-+]\d+)?$/,
  /^[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*$/,
  /^[-+]?\.(inf|Inf|INF)$|^\.(nan|NaN|NAN)$/,
];
/** Python refuses a longer integer. */
const LONGEST_NUMBER = 4300;

/** A scalar without quotes as OmegaConf reads it, in JSON. Gives `undefined` for text. */
export function plainScalar(source: string): string | undefined {
  if (NULL.test(source)) return 'null';
  if (TRUE.test(source) || FALSE.test(source)) return String(TRUE.test(source));
  if (source.length > LONGEST_NUMBER) return undefined;
  if (INTEGER.test(source)) return integer(source.replaceAll('_', ''));
  return FLOATS.some((pattern) => pattern.test(source)) ? float(source.replaceAll('_', '')) : undefined;
}

/** Whether a number is in base 8 or 60, which few people mean. */
export function hasOddBase(source: string): boolean {
  return /^[-+]?(0[\d_]+$|\d[\d_]*:)/.test(source);
}

function integer(written: string): string {
  const digits = written.replace(/^[-+]/, '').replace(/^0(?=\d)/, '0o');
  const size = digits.split(':').reduce((sum, part) => sum * 60n + BigInt(part), 0n);
  return String(written.startsWith('-') ? -size : size);
}

function float(written: string): string {
  const sign = written.startsWith('-') ? '-' : '';
  const digits = written.replace(/^[-+]/, '');
  if (/nan/i.test(digits)) return '"nan"';
  if (/inf/i.test(digits)) return sign + INFINITY;
  if (!digits.includes(':')) return sign + numberFromFile(digits.replace(/^0+(?=\d)/, ''));
  const size = digits.split(':').reduce((sum, part) => sum * 60 + Number(part), 0);
  return sign + (Number.isFinite(size) ? String(size).replace(/^\d+$/, '$&.0') : INFINITY);
}
