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
