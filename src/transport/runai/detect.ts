import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { shortHash } from '../../model/id.ts';
import type { RunaiDialect } from '../../model/runai-cluster.ts';
import { readCache, writeAtomically } from '../../system/files.ts';
import { type RunaiCommand, RunaiError } from './command.ts';

/** The flags that came or went between releases. */
const VARYING_FLAGS = [
  'env-secret',
  'preemptibility',
  'preemptible',
  'priority',
  'restart-policy',
  'backoff-limit',
  'gpu-memory-portion-request',
  'toleration',
  'secret-volume',
  'configmap-map-volume',
  'configmap-volume',
  'parallelism',
  'completions',
  'runs',
];

/** What this process has found, by the file that would keep it. */
const found = new Map<string, RunaiDialect>();

export const V2_GROUPS = {
  interactive: ['workspace'],
  training: ['training', 'standard'],
  distributed: ['training', 'pytorch'],
};

/** The real path of the program, if it is installed. */
export function findProgram(program: string, env: NodeJS.ProcessEnv): string | undefined {
  const candidates = program.includes('/')
    ? [resolve(program)]
    : (env.PATH ?? '').split(delimiter).map((folder) => join(folder, program));
  for (const path of candidates) {
    try {
      accessSync(path, constants.X_OK);
      if (statSync(path).isFile()) return realpathSync(path);
    } catch {
      // Not in this folder.
    }
  }
  return undefined;
}

/**
 * Both generations are called `runai` and share version numbers, so only the help tells them apart.
 * The answer is kept for as long as the binary stays the same: v2 can replace itself at a login.
 */
export async function detectDialect(
  command: RunaiCommand,
  home: string,
  { signal, mayWrite }: { signal?: AbortSignal; mayWrite: boolean },
): Promise<RunaiDialect> {
  const path = findProgram(command.program, command.env);
  if (!path) throw command.notInstalled();
  const { size, mtimeMs, ino } = statSync(path);
  const cacheFile = join(home, 'cache', `runai-${shortHash(path, size, mtimeMs, ino, VARYING_FLAGS)}.json`);
  const known = readCache<RunaiDialect>(cacheFile);
  if (known) return known;
  const dialect = found.get(cacheFile) ?? (await readHelp(command, path, signal));
  found.set(cacheFile, dialect);
  if (mayWrite) writeAtomically(cacheFile, JSON.stringify(dialect));
  return dialect;
}

async function readHelp(command: RunaiCommand, path: string, signal: AbortSignal | undefined): Promise<RunaiDialect> {
  const helpOf = async (words: string[]): Promise<string> =>
    Object.values(await command.run([...words, '--help'], { signal })).join('\n');
  const flagsOf = async (words: string[]): Promise<string[]> => {
    const help = await helpOf(words);
    return VARYING_FLAGS.filter((flag) => new RegExp(`^ *(-\\w, )?--${flag}(\\s|$)`, 'm').test(help));
  };
  const help = await helpOf([]);
  if (/^\s+workspace\b|--config-path/m.test(help)) {
    const [interactive, training, distributed] = await Promise.all([
      flagsOf([...V2_GROUPS.interactive, 'submit']),
      flagsOf([...V2_GROUPS.training, 'submit']),
      flagsOf([...V2_GROUPS.distributed, 'submit']),
    ]);
    return { generation: 2, flags: { interactive, training, distributed } };
  }
  if (/submit-dist|submit-pytorch|--loglevel/.test(help)) {
    const [training, distributed] = await Promise.all([
      flagsOf(['submit']),
      help.includes('submit-dist') ? flagsOf(['submit-dist', 'pytorch']) : [],
    ]);
    return { generation: 1, flags: { interactive: training, training, distributed } };
  }
  throw new RunaiError(
    'install',
    `${path} is neither generation of Run:ai's command.`,
    'Set command for this cluster to the right program.',
  );
}
