import { readFileSync } from 'node:fs';
import { textFromBytes } from '../text/bytes.ts';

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

/** Splits off the command of `run`, `rerun`, `resume`, `exec` or `load run`, or the words of a `compat` tool, so that none is taken for sortie's own. */
export function splitAtDashes(args: string[]): { own: string[]; afterDashes: string[] } {
  const tool = args[0] === 'compat' ? args.findIndex((word, at) => at > 0 && !word.startsWith('-')) : -1;
  if (tool > 0) return { own: args.slice(0, tool + 1), afterDashes: args.slice(tool + 1) };
  const verb = args[0] === 'load' ? args[1] : args[0];
  const dashes = ['run', 'rerun', 'resume', 'exec', 'login-run', 'complete'].includes(verb ?? '')
    ? args.indexOf('--')
    : -1;
  return dashes < 0
    ? { own: args, afterDashes: [] }
    : { own: args.slice(0, dashes), afterDashes: args.slice(dashes + 1) };
}
