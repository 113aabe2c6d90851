const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];

export function formatBytes(bytes: number): string {
  let power = 0;
  while (bytes >= 1024 ** (power + 1) && power < SIZE_UNITS.length - 1) power++;
  const value = bytes / 1024 ** power;
  return `${value < 10 ? Number(value.toFixed(1)) : Math.round(value)} ${SIZE_UNITS[power]}`;
}

/** The two largest units of a duration, such as `2d6h` or `1m30s`. */
export function formatDuration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  const parts: [number, string][] = [
    [Math.floor(whole / 86_400), 'd'],
    [Math.floor(whole / 3600) % 24, 'h'],
    [Math.floor(whole / 60) % 60, 'm'],
    [whole % 60, 's'],
  ];
  const first = parts.findIndex(([amount]) => amount > 0);
  if (first < 0) return '0s';
  return parts
    .slice(first, first + 2)
    .map(([amount, unit]) => (amount ? `${amount}${unit}` : ''))
    .join('');
}

export function countOf(count: number, noun: string): string {
  // Intl takes several milliseconds to start.
  return `${Number.isSafeInteger(count) ? String(count).replace(/\B(?=(\d{3})+$)/g, ',') : count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

/** With a full stop at its end, so that more can follow. What a cluster says often has none. */
export function asSentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}
