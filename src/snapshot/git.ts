import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type SortieError, usageError } from '../errors.ts';
import { unlessMissing } from '../system/files.ts';
import { type Finished, runProgram } from '../system/processes.ts';
import { textFromBytes } from '../text/bytes.ts';

/** Git sets these for its hooks and aliases. Inherited, they would point it at another repository or index. */
const REPOSITORY_VARIABLES = [
  'GIT_ALTERNATE_OBJECT_DIRECTORIES',
  'GIT_COMMON_DIR',
  'GIT_DIR',
  'GIT_GRAFT_FILE',
  'GIT_IMPLICIT_WORK_TREE',
  'GIT_INDEX_FILE',
  'GIT_LITERAL_PATHSPECS',
  'GIT_OBJECT_DIRECTORY',
  'GIT_PREFIX',
  'GIT_SHALLOW_FILE',
  'GIT_WORK_TREE',
];

export function gitEnvironment(): NodeJS.ProcessEnv {
  // Without optional locks git never rewrites the index, and in the C locale its messages can be recognised.
  const env: NodeJS.ProcessEnv = { ...process.env, GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };
  for (const name of REPOSITORY_VARIABLES) delete env[name];
  return env;
}

/** Gives `undefined` if git is not installed. */
export function runGit(folder: string, args: string[], input?: string | Buffer): Promise<Finished | undefined> {
  return runProgram('git', args, { cwd: folder, env: gitEnvironment(), input });
}

/** The output of a git command that has to succeed. */
export async function askGit(folder: string, args: string[], input?: string | Buffer): Promise<Buffer> {
  const result = await runGit(folder, args, input);
  if (result?.code !== 0) throw gitFailed(args, result?.stderr);
  return result.stdout;
}

export function gitFailed(args: string[], stderr: string | undefined): SortieError {
  if (stderr === undefined) return usageError('git is not installed.', 'Install it, or add it to PATH.');
  return usageError(`git ${args[0]} failed: ${complaintOf(stderr)}`, 'See whether `git status` works in this folder.');
}

export function complaintOf(stderr: string): string {
  return /^(?:fatal|error): (.*)/m.exec(stderr)?.[1] ?? (stderr.trim().split('\n')[0] || 'it gave no reason');
}

export function saysNoRepository(stderr: string): boolean {
  return /not a git repository \(or any/i.test(stderr);
}

/** Saves starting git outside a repository, where on a new Mac it would also open an installer. */
export function mayBeInRepository(folder: string): boolean {
  for (let at = unlessMissing(() => realpathSync.native(folder)); at; at = dirname(at)) {
    if (existsSync(join(at, '.git'))) return true;
    if (at === dirname(at)) break;
  }
  return false;
}

/** The records that git prints under `-z`. */
export function splitRecords(output: Buffer): string[] {
  const text = output.toString();
  const records = text.includes('\ufffd')
    ? output
        .toString('latin1')
        .split('\0')
        .map((record) => textFromBytes(Buffer.from(record, 'latin1')))
    : text.split('\0');
  records.pop();
  return records;
}

/** The submodules among the `MODE ...<tab>PATH` records of `ls-files --stage` or `ls-tree`. */
export function submodulesAmong(records: string[]): string[] {
  return records.filter((record) => record.startsWith('160000 ')).map(pathOfRecord);
}

export function pathOfRecord(record: string): string {
  return record.slice(record.indexOf('\t') + 1);
}
