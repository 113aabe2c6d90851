import { type SortieError, usageError } from '../../errors.ts';
import { sum } from '../../model/capacity.ts';
import type { Invocation, Outcome } from '../front-end.ts';

export type Tool = (invocation: Invocation, variables: Variables) => Promise<Outcome>;

/** brun's settings, by the names of its variables. As in a shell's `${NAME:-default}`, an empty one is not set. */
export class Variables {
  /** `spellings` has the flag that stood for a variable, for messages. */
  constructor(
    private readonly values: NodeJS.ProcessEnv,
    private readonly spellings: Record<string, string> = {},
  ) {}

  text(name: string): string | undefined {
    return this.values[name] || undefined;
  }

  isOn(name: string, fallback: boolean): boolean {
    const text = this.text(name);
    if (text === undefined) return fallback;
    // The original has bash reckon with it, where a word such as `no` or `true` counts as 0.
    return /^\s*[-+]?\d*[1-9]\d*\s*$/.test(text);
  }

  /** Sums and products are read too, as in `MAX_SEC=30*60`, since bash reads them for the original. */
  count(name: string, least = 1): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const factor = (digits: string): number => (/^\s*\d+\s*$/.test(digits) ? Number(digits) : Number.NaN);
    const value = sum(
      text.split('+').map((term) => term.split('*').reduce((product, each) => product * factor(each), 1)),
    );
    if (value >= least && value < 10 ** 9) return value;
    throw this.refuse(name, `is not a whole number from ${least} up`, 'Write digits alone, with no unit.');
  }

  spell(name: string): string {
    return this.spellings[name] ?? name;
  }

  refuse(name: string, fault: string, fix: string): SortieError {
    return usageError(`${this.spell(name)}: ${JSON.stringify(this.text(name))} ${fault}.`, fix);
  }
}
