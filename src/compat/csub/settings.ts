import { usageError } from '../../errors.ts';
import { readEnvFile } from '../../index.ts';

/** The keys of a csub `.env`, with its flags on top. It notes which ones were asked for. */
export class Settings {
  readonly file: string;
  private readonly values: Map<string, string>;
  private readonly asked = new Set<string>();

  constructor(file: string, overrides: Record<string, string | undefined> = {}) {
    this.file = file;
    this.values = readEnvFile(file);
    for (const [key, value] of Object.entries(overrides)) if (value) this.values.set(key, value);
  }

  /** The value, unchecked. */
  written(key: string): string | undefined {
    return this.values.get(key);
  }

  /** An empty value counts as none. */
  optional(key: string): string | undefined {
    this.asked.add(key);
    const value = this.values.get(key) || undefined;
    if (value && /<[\w .-]+>/.test(value))
      throw usageError(`${this.file}: ${key} still has a <placeholder>.`, 'Put your own value there, or none.');
    return value;
  }

  required(key: string, flag?: string): string {
    const value = this.optional(key);
    if (value) return value;
    throw usageError(`${this.file} does not set ${key}.`, `Add it${flag ? `, or pass ${flag}` : ''}.`);
  }

  unasked(): string[] {
    return [...this.values].flatMap(([key, value]) => (value && !this.asked.has(key) ? key : []));
  }
}
