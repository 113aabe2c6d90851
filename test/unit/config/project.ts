import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type JobRequest, loadConfig, resolveJob } from '../../../src/config/index.ts';
import { isKind } from '../../../src/errors.ts';

/** The user's file, as a name for `makeProject`. */
export const USER_FILE = '../home/.config/sortie/config.toml';

/** A project folder with these files, beside an empty home. Both go when the test ends. */
export function makeProject(files: Record<string, string | Buffer> = {}, { cwd = '', env = {} } = {}) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'sortie-config-')));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const [root, home] = [join(scratch, 'proj'), join(scratch, 'home')];
  mkdirSync(join(root, cwd), { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  const surroundings = { cwd: join(root, cwd), env: { HOME: home, SORTIE_TRUST: '1', ...env } };
  const load = () => loadConfig(surroundings);
  const resolve = (request: JobRequest = {}) => resolveJob(load(), request);
  const adHoc = (request: JobRequest = {}) => resolve({ command: ['true'], ...request });
  return { root, home, surroundings, load, resolve, adHoc };
}

/** The cause and the fix of the usage error that `action` must throw, with the project's own path left out. */
export function refusal(action: () => unknown): string {
  try {
    action();
  } catch (error) {
    if (!isKind(error, 'usage')) throw error;
    return `${error.message} ${error.hint}`.replace(/\/\S*\/sortie-config-\w+\/proj\//g, '');
  }
  throw new Error('It was accepted.');
}

export const SAVED_AS: Record<string, (text: string) => Buffer> = {
  'UTF-8': (text) => Buffer.from(text),
  'BOM and CRLF': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'lone CR': (text) => Buffer.from(text.replaceAll('\n', '\r')),
  'UTF-16LE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
};
