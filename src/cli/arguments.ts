import { readFileSync } from 'node:fs';
import { textFromBytes } from '../job/bytes.ts';

export function exactArguments(): string[] {
  const args = process.argv.slice(2);
  return exactWords(args, 'cmdline')?.slice(-args.length) ?? args;
}

export function exactEnvironment(): NodeJS.ProcessEnv {
  const words = exactWords(Object.values(process.env), 'environ');
  return words ? Object.fromEntries(words.map((word) => word.split(/=(.*)/s, 2))) : process.env;
}

/** Node replaces bytes that are not UTF-8. If it has done so in `decoded`, Linux can still give the originals. */
function exactWords(decoded: (string | undefined)[], file: 'cmdline' | 'environ'): string[] | undefined {
  if (!decoded.some((word) => word?.includes('\ufffd'))) return undefined;
  try {
    return textFromBytes(readFileSync(`/proc/self/${file}`))
      .split('\0')
      .slice(0, -1);
  } catch {
    return undefined;
  }
}

/** Splits the command of `run`, `exec` or `load run` off, so that no word of it is ever taken for a flag or a job's name. */
export function splitAtDashes(args: string[]): { own: string[]; afterDashes: string[] } {
  const verb = args[0] === 'load' ? args[1] : args[0];
  const dashes = verb === 'run' || verb === 'exec' ? args.indexOf('--') : -1;
  return dashes < 0
    ? { own: args, afterDashes: [] }
    : { own: args.slice(0, dashes), afterDashes: args.slice(dashes + 1) };
}
