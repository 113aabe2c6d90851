import type { Command } from 'commander';
import { usageError } from '../../errors.ts';
import { type TrustOptions, trust, Untrusted } from '../../index.ts';
import { guardedText } from '../../model/guarded.ts';
import type { Perform } from '../options.ts';
import type { Session } from '../session.ts';

export function addTrustCommand(program: Command, perform: Perform): void {
  program
    .command('trust')
    .description("allow a project's settings to run commands here and to direct your credentials")
    .argument('[FOLDER]', 'default: the current one')
    .option('--dry-run', 'only show what would be allowed')
    .option('--revoke', 'take the trust back')
    .action((folder, flags) => perform((session) => trustCommand(session, folder, flags)));
}

/** On a terminal, offers to trust the settings that stopped a command, and then starts the command again. */
export async function offeringTrust(session: Session, work: (session: Session) => Promise<number>): Promise<number> {
  const { terminal, options } = session;
  try {
    return await work(session);
  } catch (error) {
    if (!(error instanceof Untrusted) || !terminal.canPrompt) throw error;
    terminal.say(error.message);
    if (!(await terminal.askYesOrNo('Trust them?', options.signal)))
      throw usageError('The settings were not trusted, so nothing was done.');
    error.allow();
    return offeringTrust(session, work);
  }
}

async function trustCommand({ terminal, options }: Session, folder: string | undefined, flags: TrustOptions) {
  const how = { ...options, dryRun: flags.dryRun, revoke: flags.revoke };
  const { trustDropIns } = await import('../../compat/trust.ts');
  const files = [...(await trust(folder, how)), ...trustDropIns(folder, how)];
  const [would, did] = flags.revoke ? ['Would no longer trust', 'No longer trusted'] : ['Would trust', 'Trusted'];
  const lists = files
    .filter(({ settings }) => settings.length)
    .map(({ file, settings }) => `${flags.dryRun ? would : did} in ${file}:\n${guardedText(settings)}\n`);
  terminal.result(files, () => lists.join(''));
  if (!lists.length) terminal.say('No setting here needs trust.');
  return 0;
}
