import { type SortieError, usageError } from '../../job/errors.ts';

/** brun's settings, by the names of its variables. As in a shell's `${NAME:-default}`, an empty one is not set. */
export class Variables {
  private readonly values: NodeJS.ProcessEnv;
  private readonly spellings: Record<string, string>;

  /** `spellings` has the flag that stood for a variable, for messages. */
  constructor(values: NodeJS.ProcessEnv, spellings: Record<string, string> = {}) {
    this.values = values;
    this.spellings = spellings;
  }

  text(name: string): string | undefined {
    return this.values[name] || undefined;
  }

  isOn(name: string, fallback: boolean): boolean {
    const text = this.text(name);
    if (text === undefined) return fallback;
    if (text !== '0' && text !== '1') throw this.refuse(name, 'is not a switch', 'Set it to 0 or 1.');
    return text === '1';
  }

  count(name: string): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (/^\d{1,9}$/.test(text) && Number(text) >= 1) return Number(text);
    throw this.refuse(name, 'is not a whole number from 1 up', 'Write digits alone, with no unit.');
  }

  spell(name: string): string {
    return this.spellings[name] ?? name;
  }

  refuse(name: string, fault: string, fix: string): SortieError {
    return usageError(`${this.spell(name)}: ${JSON.stringify(this.text(name))} ${fault}.`, fix);
  }
}
