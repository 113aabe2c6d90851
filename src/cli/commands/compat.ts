import { guardedText } from '../../model/guarded.ts';
import { exactEnvironment } from '../arguments.ts';
import type { Session } from '../session.ts';
import { announcer } from './follow.ts';

export async function compatCommand(session: Session, tool: string, args: string[]): Promise<number> {
  const { terminal } = session;
  const frontEnd = await (await import('../../compat/index.ts')).frontEndOf(tool);
  const options = { ...session.options, cwd: process.cwd(), env: exactEnvironment() };
  const { exitCode, value = null } = await frontEnd({ args, screen: terminal, options, announce: announcer(session) });
  terminal.result(value, () => '');
  return exitCode;
}

export async function importCommand({ terminal }: Session, files: string[], dryRun?: boolean): Promise<number> {
  const { importSettings } = await import('../../compat/import.ts');
  const imported = importSettings(files, { cwd: process.cwd(), env: process.env, dryRun });
  terminal.result(imported, () => (dryRun ? imported.text : ''));
  if (!imported.text) terminal.say(`${imported.file} has all of this already.`);
  for (const { file, leftOut } of imported.text ? imported.sources : []) {
    terminal.say(`${dryRun ? 'Would import' : 'Imported'} ${file} into ${imported.file}.`);
    if (leftOut.length) terminal.say(`Not carried over:\n${leftOut.map((line) => `  ${line}`).join('\n')}`);
  }
  if (imported.trusted.length) terminal.say(`Now trusted:\n${guardedText(imported.trusted)}`);
  return 0;
}
