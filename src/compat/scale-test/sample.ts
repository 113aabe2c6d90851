import { resolve } from 'node:path';
import { usageError } from '../../errors.ts';
import { loadSample } from '../../index.ts';
import type { WorkloadKind } from '../../model/runai-cluster.ts';
import { isFolder } from '../../system/local-paths.ts';
import { countOf } from '../../text/format.ts';
import type { FrontEnd } from '../front-end.ts';
import { clusterWith } from './cluster.ts';
import { EXIT_NO_FOLDER, readInput, scriptCommand, typeOption } from './flags.ts';
import { logTo } from './log.ts';

/** `sampler.py`. */
export const sample: FrontEnd = async (invocation) => {
  const { screen, options } = invocation;
  const command = scriptCommand('scale-test sample', "Reads the workloads' times from the cluster into sampled.json")
    .addOption(typeOption())
    .option('-p, --project <name>', 'the Run:ai project (default: those in submitted.json)');
  const { flags, settings, dir } = readInput<{ workloadType?: WorkloadKind; project?: string }>(command, invocation);
  if (settings.isOn('TEST_BACKEND_TIMES'))
    throw usageError(
      "sortie does not cover TEST_BACKEND_TIMES, which reads the control plane's private database.",
      'Set it to False in settings.py. All other times come from Kubernetes.',
    );
  const events = settings.isOn('TEST_SCHEDULER_EVENT_TIMES');
  const log = logTo(screen);
  if (!isFolder(resolve(options.cwd, dir))) {
    log('ERROR', `There is no folder ${dir}. Name the submitter's with -o.`);
    return { exitCode: EXIT_NO_FOLDER };
  }

  const { on, clusters } = clusterWith(options.env);
  const result = await loadSample(
    { dir, on, project: flags.project, type: flags.workloadType, events },
    { ...options, config: { clusters }, onNote: (note) => log('WARNING', note) },
  );
  const { count, found, scheduled, file } = result;
  const hint = flags.workloadType ? ` If they are not ${flags.workloadType} workloads, leave out -t.` : '';
  if (found < count) log('WARNING', `Nothing was found of ${countOf(count - found, 'workload')}.${hint}`);
  if (scheduled < found) log('WARNING', `No pod is scheduled yet for ${countOf(found - scheduled, 'workload')}.`);
  log('INFO', `Sampled ${countOf(found, 'workload')} into ${file}.`);
  return { exitCode: 0, value: result };
};
