import { hostname } from 'node:os';
import { json } from 'node:stream/consumers';
import { isKind, usageError } from '../../errors.ts';
import { shortHash } from '../../model/id.ts';
import { Context, type Options, withContext } from '../context.ts';
import { Reconciler } from '../reconcile/reconciler.ts';
import { appendToLog } from './log.ts';
import { type Briefing, listen } from './socket.ts';

/** How often a service looks for jobs that no command has told it of, such as those of another login node. */
const SCAN_MS = 30_000;

/** The whole life of a keeper that a command has started. It ends when no job needs it. */
export async function keeperMain(): Promise<never> {
  const briefing = (await json(process.stdin)) as Briefing;
  const context = new Context({});
  const { home } = context.places;
  const log = (text: string): void => appendToLog(home, text);
  // A stray fault in one job's work must not take the others' secrets with it.
  process.on('uncaughtException', (error) => log(String(error.stack ?? error)));
  const reconciler = new Reconciler(context, log);
  const listener = await listen(home, (heard) => reconciler.take(heard), briefing);
  if (listener) {
    reconciler.take(briefing);
    await reconciler.run(() => listener.isBusy());
    listener.close();
  }
  // Connections that a backend keeps open would keep it alive.
  process.exit(0);
}

/** Runs this state folder's keeper in this process, until `signal` fires. Each line of its log also goes to `onNote`. */
export function keeper(options: Options = {}): Promise<void> {
  return withContext({ ...options, interactive: false, changesNothing: true }, async (context) => {
    const { env, places, ledger, clock, signal } = context;
    const lock = context.lock('service', shortHash(hostname())).try();
    if (!lock) throw usageError(`A keeper runs in the foreground for ${places.home} already.`, 'Stop that one first.');
    const log = (text: string): void => {
      appendToLog(places.home, text);
      context.note(text);
    };
    const reconciler = new Reconciler(context, log);
    const listener = await listen(places.home, (heard) => reconciler.take(heard));
    const scan = async (): Promise<never> => {
      for (; ; await clock.sleep(SCAN_MS, signal)) {
        const jobs = ledger.tended().filter(({ id }) => !context.lock('send', id).holder());
        reconciler.take({ jobs, env, cwd: places.cwd, project: places.project });
      }
    };
    log(`Keeping the jobs of ${places.home}.`);
    try {
      await Promise.all([reconciler.run(() => true), scan()]);
    } catch (error) {
      if (!isKind(error, 'interrupted')) throw error;
    } finally {
      listener?.close();
      lock.release();
    }
  });
}
