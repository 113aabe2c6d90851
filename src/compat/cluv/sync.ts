import { posix } from 'node:path';
import { usageError } from '../../errors.ts';
import { loginRun } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { literalTemplate } from '../../text/shell-words.ts';
import type { FrontEnd } from '../front-end.ts';
import { syncCheckout } from './checkout.ts';
import { open, splitAfterOperand, syncingSubcommand } from './command-line.ts';
import { DataSync } from './data.ts';

export const syncCommand: FrontEnd = async (invocation) => {
  const parser = syncingSubcommand('sync', 'send the code and datasets to clusters, and fetch their results');
  parser.argument('[clusters...]', 'default: all that are connected');
  const { project, flags, operands } = open<{ syncDatasets: boolean }>(invocation, parser);
  const mayPrompt = operands.length > 0;
  const clusters = mayPrompt ? project.enabledClusters(operands) : await project.connectedClusters();
  const data = new DataSync(project, { ...flags, mayPrompt });
  const synced = await project.onEach(clusters, async (cluster) => {
    const checkout = await syncCheckout(project, cluster, { mayPrompt, isForced: true });
    await data.sync(cluster, checkout);
    if (!checkout.commit) project.warn(`The project has no commit, so ${cluster.name} has got no code.`);
    // Results are fetched while jobs are queued, and that is no failure.
    if (checkout.isUnsynced || (checkout.held && !checkout.isBusy)) return [];
    project.tell(`${cluster.name}: synced${checkout.held ? ', but for the checkout' : ''}.`);
    return [cluster.name];
  });
  const isWhole = synced.flat().length === clusters.length && !data.isIncomplete;
  return { exitCode: isWhole ? 0 : EXIT.failure, value: { synced: synced.flat() } };
};

export const runCommand: FrontEnd = async (invocation) => {
  const [own, rest] = splitAfterOperand(invocation.args);
  const parser = syncingSubcommand('run', "sync, and then run a command with uv on a cluster's login node")
    .usage('[options] <cluster> <command...>')
    .argument('<cluster>');
  // stdout is the command's.
  const { project, flags, operands } = open<{ syncDatasets: boolean }>(invocation, parser, ['--quiet', ...own]);
  const { settings } = project;
  const cluster = project.enabledCluster(operands[0] as string);
  const words = rest[0] === '--' ? rest.slice(1) : rest;
  if (!words.length) throw usageError('cluv run: there is no command.', `Try: cluv run ${cluster.name} python -V`);
  const data = new DataSync(project, { ...flags, mayPrompt: true });
  const checkout = await syncCheckout(project, cluster, { mayPrompt: true });
  await data.sync(cluster, checkout);
  const isCurrent = checkout.commit && !checkout.held;
  if (!isCurrent) project.warn('The command runs in a copy of your folder, and not in the checkout.');
  const workdir = isCurrent ? literalTemplate(posix.join(checkout.top, settings.prefix, settings.member)) : undefined;
  const exitCode = await loginRun(
    { on: cluster.name, command: ['uv', 'run', ...words], workdir },
    { ...project.options, cwd: posix.join(settings.folder, settings.member), ...project.screen.lend() },
  );
  return { exitCode, value: { exitCode } };
};
