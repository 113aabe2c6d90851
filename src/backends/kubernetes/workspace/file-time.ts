/** Milliseconds, from what `stat -c '%Y %y'` prints. `%y` gives only the fraction, as old busybox names no time zone. */
export function parseFileTime(text: string): number | undefined {
  const [, seconds, fraction = ''] = /^(\d{1,12}) [^.]*(\.\d+)?/.exec(text) ?? [];
  return seconds ? Math.floor(Number(seconds + fraction) * 1000) : undefined;
}
