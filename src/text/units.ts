import { usageError } from '../errors.ts';

const NUMBER = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
const BARE_NUMBER = new RegExp(`^${NUMBER}$`);
const DURATION_PART = new RegExp(String.raw`(${NUMBER})\s*([a-z]+)\s*`, 'gy');
const SIZE = new RegExp(String.raw`^(${NUMBER})\s*(?:([kmgtp])i?b?|b)$`);
const GPUS = new RegExp(String.raw`^(?:([a-z0-9][\w.+-]*)\s*:\s*)?(${NUMBER})$`);
/** Docker's `all` must not pass for the name of a model. */
const GPU_TYPE = /^(?!all$)(?=.*[a-z])[a-z0-9][\w.+-]*$/;

const MILLISECONDS_BY_UNIT: [RegExp, number][] = [
  [/^(w|weeks?)$/, 604_800_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^ms$/, 1],
];

/** Seconds, from `90s`, `2d6h30m`, `1.5h`, `200ms` or one of Slurm's forms with a colon or a dash. */
export function parseDuration(text: string, { allowZero = false } = {}): number {
  const written = text.trim().toLowerCase();
  if (BARE_NUMBER.test(written) && Number(written) > 0) {
    throw usageError(`"${written}" has no unit.`, `Write ${written}s, ${written}m or ${written}h.`);
  }
  const seconds = parseSlurmTime(written) ?? sumOfParts(written);
  if (seconds === undefined || seconds > Number.MAX_SAFE_INTEGER) {
    throw usageError(`${JSON.stringify(text)} is not a duration.`, 'Write it like 90s, 30m, 4h, 2d6h or 4:00:00.');
  }
  if (seconds === 0 && !allowZero) throw usageError('A duration must be above zero.', 'Write it like 90s or 4h.');
  return seconds;
}

/** Seconds, from Slurm's `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. */
export function parseSlurmTime(text: string): number | undefined {
  const match = /^(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?$/.exec(text);
  if (!match) return undefined;
  const [days = 0, first = 0, second = 0, third = 0] = match.slice(1).map((digits) => Number(digits ?? 0));
  const startsWithHours = match[1] !== undefined || match[4] !== undefined;
  return startsWithHours ? days * 86_400 + first * 3600 + second * 60 + third : first * 60 + second;
}

/** Units must descend, so that a slip such as `1h30h` is refused and not added up. */
function sumOfParts(text: string): number | undefined {
  let milliseconds = 0;
  let previousUnit = Number.POSITIVE_INFINITY;
  let consumed = 0;
  for (const [part, amount, name = ''] of text.matchAll(DURATION_PART)) {
    const unit = MILLISECONDS_BY_UNIT.find(([spelling]) => spelling.test(name))?.[1];
    if (unit === undefined || unit >= previousUnit) return undefined;
    milliseconds += Number(amount) * unit;
    previousUnit = unit;
    consumed += part.length;
  }
  return consumed > 0 && consumed === text.length ? Math.round(milliseconds) / 1000 : undefined;
}

/** Bytes, from `16G`, `16GB`, `16Gi`, `16GiB` or `1.5g`. As in Slurm, every unit is a power of 1024. */
export function parseSize(text: string, { bareIsBytes = false } = {}): number {
  const written = text.trim().toLowerCase();
  const isBare = BARE_NUMBER.test(written);
  if (isBare && !bareIsBytes) throw usageError(`"${written}" has no unit.`, `Write ${written}G or ${written}M.`);
  const [, amount, prefix] = SIZE.exec(isBare ? `${written}b` : written) ?? [];
  const bytes = Math.ceil(Number(amount) * 1024 ** (prefix ? 'kmgtp'.indexOf(prefix) + 1 : 0));
  if (!Number.isSafeInteger(bytes)) {
    throw usageError(`${JSON.stringify(text)} is not a size.`, 'Write it like 512M, 16G or 1.5T.');
  }
  return bytes;
}

/** From `2`, `H100:8`, `h100` (one) or `0.5`. Gives `undefined` for `0` and `none`. */
export function parseGpus(text: string): { type?: string; count: number } | undefined {
  const written = text.trim().toLowerCase();
  if (written === 'none') return undefined;
  // Slurm's own spelling, gpu:a100:2, is what many hands type.
  const request = written.replace(/^gpu(:|$)/, '') || (written === 'gpu' ? '1' : '');
  const countFirst = /^(\d+)\s*[x*:]\s*([a-z].*)$/.exec(request);
  if (countFirst) {
    throw usageError(`${JSON.stringify(text)} has the count first.`, `Write ${countFirst[2]}:${countFirst[1]}.`);
  }
  const [, type, amount] = GPUS.exec(GPU_TYPE.test(request) ? `${request}:1` : request) ?? [];
  const count = Number(amount);
  if (!(count < 1 || Number.isSafeInteger(count))) {
    throw usageError(
      `${JSON.stringify(text)} is not a number of GPUs.`,
      'Write [TYPE:]COUNT, like 2 or h100:8. A count is whole, or a fraction of one GPU.',
    );
  }
  if (count === 0) return undefined;
  return type ? { type, count } : { count };
}
