import {
  type CheckResult,
  type ClusterResult,
  check,
  type InitOptions,
  init,
  login,
  logout,
  sync,
} from '../../index.ts';
import { countOf, formatBytes } from '../../job/format.ts';
import { EXIT } from '../../job/status.ts';
import { oneLine, table } from '../render.ts';
import type { Session } from '../session.ts';
import type { Terminal } from '../terminal.ts';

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

function checkRows({ cluster, error, findings = [] }: CheckResult, colors: Terminal['out']): string[][] {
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
