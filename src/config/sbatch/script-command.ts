import { basename, isAbsolute, posix, relative } from 'node:path';
import { usageError } from '../../errors.ts';
import type { BatchScript, SyncMode } from '../../model/spec.ts';
import { leadsOut } from '../../text/paths.ts';
import type { Config } from '../config.ts';
import { type Layer, latest } from '../layers.ts';
import type { ScriptFile, ScriptText } from './batch-script.ts';

interface Surroundings {
  config: Config;
  layers: Layer[];
  /** The directives that no later layer has overridden. */
  directives: string[];
  subfolder: string;
  sync: SyncMode;
}

/** A script as a job's command, once the job's other settings are known. */
export function scriptCommand(
  { path, args }: ScriptText & { args: string[] },
  { script, layer }: ScriptFile,
  around: Surroundings,
): BatchScript {
  const { config, layers, directives, subfolder } = around;
  const givenName = latest(layers, 'name')?.value;
  const inProject = relative(config.project, path);
  return {
    ...script,
    args,
    directives,
    path: leadsOut(inProject) ? posix.join(subfolder, basename(path)) : inProject,
    jobName: givenName ?? script.jobName,
    declared: {
      jobName: givenName ? undefined : script.jobName,
      queue: latest(layers, 'queue') === layer.queue ? layer.queue?.value : undefined,
      account: latest(layers, 'account') === layer.account ? layer.account?.value : undefined,
      timeSeconds: latest(layers, 'time') === layer.time ? layer.time?.value : undefined,
    },
    chdir: script.chdir && startFolder(script.file, script.chdir, around),
  };
}

/** A path into the project means the job's copy of it, even if the cluster has a folder of that name too. */
function startFolder(file: string, chdir: string, { config, subfolder, sync }: Surroundings): string | undefined {
  const inProject = isAbsolute(chdir) ? relative(config.project, chdir) : posix.join(subfolder, chdir);
  if (isAbsolute(chdir) && (sync === 'none' || leadsOut(inProject))) return chdir;
  if (sync === 'none' || !leadsOut(inProject))
    return (sync === 'none' ? chdir : posix.relative(`/${subfolder}`, `/${inProject}`)) || undefined;
  throw usageError(
    `${file}: --chdir=${chdir} leads out of the project, and the job has a copy of the project alone.`,
    "Give the folder's whole path on the cluster.",
  );
}
