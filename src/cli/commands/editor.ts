import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { SortieError, usageError } from '../../errors.ts';
import { configuration, recentIds } from '../../index.ts';
import { candidates, type Names } from '../completion/candidates.ts';
import { SHELL_SCRIPTS } from '../completion/scripts.ts';
import type { Session } from '../session.ts';

export async function schemaCommand({ terminal }: Session): Promise<number> {
  const text = readFileSync(join(import.meta.dirname, 'sortie.schema.json'), 'utf8');
  terminal.result(JSON.parse(text), () => text);
  return 0;
}

export async function completionCommand({ terminal }: Session, shell: string): Promise<number> {
  const script = SHELL_SCRIPTS.get(shell);
  if (!script)
    throw usageError(`There is no completion for ${shell}.`, `Name one of: ${[...SHELL_SCRIPTS.keys()].join(', ')}.`);
  terminal.result({ script }, () => script);
  return 0;
}

/** What those scripts call. It asks no cluster, and a broken configuration only gives fewer words. */
export async function completeCommand(
  { terminal, options }: Session,
  program: Command,
  words: string[],
): Promise<number> {
  const names: Names = {
    clusters: async () => [...new Set(['local', ...configuration(options).clusters.keys()])],
    jobs: async () => configuration(options).jobNames,
    ids: () => recentIds(options),
    tools: async () => (await import('../../compat/index.ts')).toolNames(),
  };
  const found = await candidates(program, words, names).catch((error) => {
    if (error instanceof SortieError) return [];
    throw error;
  });
  terminal.print(found.map((word) => `${word}\n`).join(''));
  return 0;
}
