import type { Command } from 'commander';
import { usageError } from '../../errors.ts';
import { keeper } from '../../index.ts';
import type { Perform } from '../options.ts';

export function addKeeperCommand(program: Command, perform: Perform): void {
  program
    .command('keeper')
    .description('run the background process as a service, on a machine that stays on')
    .option('--foreground', 'stay in this process until it is stopped, and log to stderr too')
    .action(({ foreground }) =>
      perform(async ({ terminal, options }) => {
        if (!foreground)
          throw usageError(
            'sortie starts a keeper by itself when a job needs one.',
            'To run it as a service, add --foreground.',
          );
        const stopped = new AbortController();
        process.once('SIGTERM', () => stopped.abort());
        const signal = AbortSignal.any([stopped.signal, options.signal ?? []].flat());
        await keeper({ signal, onNote: (note) => terminal.say(note) });
        return 0;
      }),
    );
}
