import { usageError } from '../../errors.ts';
import { EXIT } from '../../model/status.ts';
import type { FrontEnd } from '../front-end.ts';
import { open, subcommand } from './command-line.ts';
import { runInHome } from './login-shell.ts';

/** As in clush, the words are one shell line, each line of output has its host, and the exit code is the highest. */
export const shellCommand: FrontEnd = async (invocation) => {
  const { args } = invocation;
  const start = args.findIndex((word) => word === '--' || !word.startsWith('-'));
  const parser = subcommand('sh', 'run a shell line on every connected cluster').usage('[options] <command...>');
  const { project } = open(invocation, parser, start < 0 ? args : args.slice(0, start));
  const line = start < 0 ? '' : args.slice(start + Number(args[start] === '--')).join(' ');
  if (!line) throw usageError('cluv sh: there is no command.', 'Try: cluv sh squeue --me');
  const clusters = await project.connectedClusters();
  const results = await project.onEach(clusters, async ({ name }) => {
    const { code, stdout, stderr } = await runInHome(project, name, line, { shell: 'bash' });
    const labelled = (text: string): string =>
      text.replace(/[^\n]*\n|[^\n]+$/g, (row) => `${name}: ${row.replace('\n', '')}\n`);
    project.screen.print(labelled(stdout));
    if (stderr) project.screen.say(labelled(stderr).trimEnd());
    return { cluster: name, exitCode: code };
  });
  const codes = results.map(({ exitCode }) => exitCode);
  return { exitCode: Math.max(...codes, results.length < clusters.length ? EXIT.failure : 0), value: results };
};
