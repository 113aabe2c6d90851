import { readFileSync } from 'node:fs';
import { textFromBytes } from '../job/bytes.ts';

/** The command's arguments. Node replaces bytes that are not UTF-8; on Linux, the kernel still has them. */
export function exactArguments(): string[] {
  const args = process.argv.slice(2);
  if (!args.some((word) => word.includes('\ufffd'))) return args;
  try {
    return textFromBytes(readFileSync('/proc/self/cmdline'))
      .split('\0')
      .slice(-args.length - 1, -1);
  } catch {
    return args;
  }
}

/** Splits `run`'s command off, so that no word of it is ever taken for a flag or a job's name. */
export function splitAtDashes(args: string[]): { own: string[]; afterDashes: string[] } {
  const dashes = args[0] === 'run' ? args.indexOf('--') : -1;
  return dashes < 0
    ? { own: args, afterDashes: [] }
    : { own: args.slice(0, dashes), afterDashes: args.slice(dashes + 1) };
}
