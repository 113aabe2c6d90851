/** A setting of a project's file that has no effect until the user trusts it. */
export interface Guarded {
  /** Such as `clusters.lab.ssh`. */
  key: string;
  /** As JSON. */
  value: string;
  /** What it does, as in "runs a command on this machine". */
  effect: string;
}

/** `folder` is what `sortie trust` takes to find `file`. */
export interface GuardedFile {
  file: string;
  folder: string;
  settings: Guarded[];
}

export const RUNS_HERE = 'runs a command on this machine';
export const CONNECTS = 'chooses where your logins and files go';
export const SENDS_FILE = 'sends a file from outside the project';
export const WRITES_OUTSIDE = 'writes outside the project';

export function guarded(path: string[], value: unknown, effect: string): Guarded {
  const key = path.map((part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part))).join('.');
  return { key, value: JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? String(item) : item)), effect };
}

/** No value is cut short, and invisible characters are spelled out, so that nothing can hide from the reader. */
export function guardedText(settings: Guarded[]): string {
  const visible = (text: string): string =>
    text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`);
  return settings.map(({ key, value, effect }) => visible(`  ${key} = ${value}  (${effect})`)).join('\n');
}
