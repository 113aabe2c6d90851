import {
  type CheckResult,
  type ClusterResult,
  check,
  clusters,
  type InitOptions,
  init,
  login,
  logout,
  sync,
} from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { countOf, formatBytes } from '../../text/format.ts';
import { type Colors, oneLine, table } from '../../text/layout.ts';
import { parseDuration } from '../../text/units.ts';
import { clustersText } from '../render-clusters.ts';
import type { Session } from '../session.ts';
import type { Terminal } from '../terminal.ts';

/** Time for the output to leave, before whatever a dead cluster has left behind is cut off. */
const LINGER_MS = 500;

export async function clustersCommand(
  { terminal, options }: Session,
  names: string[],
  timeout: string | undefined,
): Promise<number> {
  const timeoutSeconds = timeout === undefined ? undefined : parseDuration(timeout);
  const reports = await clusters(names, { ...options, timeoutSeconds });
  terminal.result(reports, () => clustersText(reports, terminal.out));
  // A hung nvidia-smi or a look-up of a name cannot be stopped, and would keep this process alive.
  if (reports.some(({ ok }) => !ok)) setTimeout(() => process.exit(), LINGER_MS).unref();
  return reports.some(({ error }) => error?.kind === 'usage') ? EXIT.usage : 0;
}

export async function loginCommand({ terminal, options }: Session, names: string[]): Promise<number> {
  // A user who has set this wants ssh to ask through that program, terminal or not.
  const interactive = options.interactive || process.env.SSH_ASKPASS_REQUIRE === 'force';
  return report(terminal, await login(names, { ...options, interactive }), () => 'logged in');
}

export async function logoutCommand({ terminal, options }: Session, names: string[]): Promise<number> {
  return report(terminal, await logout(names, options), ({ closed }) =>
    closed ? 'logged out' : 'sortie had no connection',
  );
}

export async function syncCommand({ terminal, options }: Session, names: string[]): Promise<number> {
  return report(terminal, await sync(names, options), ({ files, sentBytes }) =>
    files === undefined ? 'nothing to send' : `has all ${countOf(files, 'file')}; sent ${formatBytes(sentBytes ?? 0)}`,
  );
}

export async function checkCommand({ terminal, options }: Session, names: string[]): Promise<number> {
  const results = await check(names, options);
  terminal.result(results, () => table(results.flatMap((result) => checkRows(result, terminal.out))));
  return exitCodeOf(results);
}

export async function initCommand(
  { terminal, options }: Session,
  hosts: string[],
  choice: InitOptions,
): Promise<number> {
  const written = await init(hosts, { ...options, ...choice });
  terminal.result(written, () =>
    choice.dryRun ? written.map(({ file, text }) => `# ${file}\n${text.trimEnd()}\n`).join('\n') : '',
  );
  if (!choice.dryRun)
    for (const { file, text } of written)
      terminal.say(`Added to ${file}:\n${text.trimEnd().replace(/^(?=.)/gm, '  ')}`);
  if (!hosts.length) terminal.say('`sortie init HOST` adds a Slurm cluster that you reach with `ssh HOST`.');
  return 0;
}

function checkRows({ cluster, error, findings = [] }: CheckResult, colors: Colors): string[][] {
  const paint = { ok: colors.green, warning: colors.yellow, error: colors.red };
  const all = error ? [{ subject: 'access', level: 'error' as const, ...error }] : findings;
  return all.flatMap(({ subject, level, message, hint }) => [
    [cluster, subject, paint[level](level), oneLine(message)],
    ...(hint ? [['', '', '', oneLine(hint)]] : []),
  ]);
}

function report<T extends ClusterResult>(terminal: Terminal, results: T[], describe: (result: T) => string): number {
  for (const result of results) {
    const { cluster, error } = result;
    if (error) terminal.say([error.message, error.hint].filter(Boolean).join('\n'), terminal.err.red);
    else terminal.say(`${cluster}: ${describe(result)}.`);
  }
  terminal.result(results, () => '');
  return exitCodeOf(results);
}

function exitCodeOf(results: ClusterResult[]): number {
  if (results.some(({ error }) => error?.kind === 'usage')) return EXIT.usage;
  return results.every(({ ok }) => ok) ? 0 : EXIT.failure;
}
