import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type SortieError, usageError } from '../../errors.ts';
import { readTextFile } from '../../system/text-file.ts';

const LIMIT_BYTES = 1024 ** 2;
const STRING_OR_COMMENT =
  /"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*'|#[^\n]*/gs;
const TRUTH: Record<string, boolean> = { True: true, False: false, None: false, 1: true, 0: false };

type Name =
  | 'DEFAULT_OUTPUT_DIR'
  | 'DEFAULT_PROJECT'
  | 'SUBMIT_USING_KUBECTL'
  | 'RUNAI_CLI_PATH'
  | 'TEST_SCHEDULER_EVENT_TIMES'
  | 'TEST_BACKEND_TIMES';

/**
 * The literal constants of a `settings.py`, which is never run. A constant that only Python could work out is refused
 * when it is asked for. No message quotes the file, as it may hold a database's password.
 */
export class Settings {
  private readonly path: string;
  private readonly strings: string[] = [];
  /** Without comments, and with each string as its number in `strings`, in double quotes. */
  private readonly statements: { code: string; line: number }[];

  constructor(folder: string) {
    this.path = join(folder, 'settings.py');
    const text = existsSync(this.path) ? readTextFile(this.path, 'settings file', LIMIT_BYTES) : '';
    const code = text.replace(STRING_OR_COMMENT, (token) =>
      token.startsWith('#') ? '' : `"${this.strings.push(token) - 1}"${token.replace(/[^\n]/g, '')}`,
    );
    this.statements = code.split('\n').flatMap((whole, at) => {
      // What follows a semicolon is in the same block as the start of its line.
      const indent = /^\s|^(if|elif|else|for|while|try|except|with)\b/.test(whole) ? ' ' : '';
      return whole.split(';').map((part) => ({ code: indent + part.trim(), line: at + 1 }));
    });
  }

  text(name: Name): string | undefined {
    const found = this.assignmentOf(name);
    if (!found) return undefined;
    const token = this.strings[Number(/^[ru]?"(\d+)"$/i.exec(found.value)?.[1])];
    const content = token?.replace(/^("""|'''|"|')(.*)\1$/s, '$2');
    if (content && !content.includes('\\')) return content;
    throw this.refusal(name, found.line, 'text in quotes, without a backslash');
  }

  isOn(name: Name): boolean | undefined {
    const found = this.assignmentOf(name);
    if (!found || Object.hasOwn(TRUTH, found.value)) return found && TRUTH[found.value];
    throw this.refusal(name, found.line, 'True or False');
  }

  /** The last statement that may set it. `value` is empty unless that is a plain assignment outside any block. */
  private assignmentOf(name: Name): { value: string; line: number } | undefined {
    const maySet = new RegExp(`\\b${name}\\b.*(?<![=!<>])=(?!=)|\\bimport\\b.*(\\b${name}\\b|\\*)`);
    const last = this.statements.findLast(({ code }) => maySet.test(code));
    const value = new RegExp(`^${name}\\s*(?::\\s*\\w+\\s*)?=\\s*(.*)$`).exec(last?.code ?? '')?.[1] ?? '';
    return last && { value: value.replace(/^\(\s*(.*?)\s*\)$/, '$1'), line: last.line };
  }

  private refusal(name: Name, line: number, form: string): SortieError {
    return usageError(
      `${this.path}:${line}: sortie does not run this file, and cannot tell the value of ${name}.`,
      `End the file with a line that sets it to ${form}.`,
    );
  }
}
