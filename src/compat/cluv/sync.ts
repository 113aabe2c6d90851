import { Readable } from 'node:stream';
import { loginRun } from '../../index.ts';
import { usageError } from '../../job/errors.ts';
import { EXIT } from '../../job/status.ts';
import type { FrontEnd } from '../front-end.ts';
import { open, splitAfterOperand, subcommand, withDatasetFlags } from './command-line.ts';
import { DataSync } from './data.ts';

export const syncCommand: FrontEnd = async (invocation) => {
  const parser = withDatasetFlags(
    subcommand('sync', 'send the code and datasets to clusters, and fetch their results'),
  );
  const { project, flags, operands } = open<{ syncDatasets: boolean }>(
    invocation,
    parser.argument('[clusters...]', 'default: all that are connected'),
  );
  const mayPrompt = operands.length > 0;
  const clusters = mayPrompt ? project.enabledClusters(operands) : await project.connectedClusters();
  const data = new DataSync(project, { ...flags, mayPrompt });
  const { stderr } = project.screen.lend();
  const streams = { stdin: Readable.from([]), stdout: stderr, stderr };
  const synced = await project.onEach(clusters, async (cluster) => {
    await data.sync(cluster);
    // Any command leaves the code there, and its environment built.
    const code = await loginRun({ on: cluster.name, command: ['true'] }, { ...project.options, ...streams });
    if (code === 0) project.tell(`${cluster.name}: synced.`);
    return code === 0 ? [cluster.name] : [];
  });
  const isWhole = synced.flat().length === clusters.length && !data.isIncomplete;
  return { exitCode: isWhole ? 0 : EXIT.failure, value: { synced: synced.flat() } };
};

export const runCommand: FrontEnd = async (invocation) => {
  const [own, rest] = splitAfterOperand(invocation.args);
  const parser = withDatasetFlags(subcommand('run', "sync, and then run a command with uv on a cluster's login node"))
    .usage('[options] <cluster> <command...>')
    .argument('<cluster>');
  // stdout is the command's.
  const { project, flags, operands } = open<{ syncDatasets: boolean }>(invocation, parser, ['--quiet', ...own]);
  const cluster = project.enabledCluster(operands[0] as string);
  const words = rest[0] === '--' ? rest.slice(1) : rest;
  if (!words.length) throw usageError('cluv run: there is no command.', `Try: cluv run ${cluster.name} python -V`);
  await new DataSync(project, { ...flags, mayPrompt: true }).sync(cluster);
  const exitCode = await loginRun(
    { on: cluster.name, command: ['uv', 'run', ...words] },
    { ...project.options, cwd: project.settings.folder, ...project.screen.lend() },
  );
  return { exitCode, value: { exitCode } };
};
