import { join } from 'node:path';
import type { BatchScript, JobSpec } from '../../model/spec.ts';
import { isFile } from '../../system/local-paths.ts';
import { type Layer, stored } from '../layers.ts';
import { readScriptText } from '../sbatch/batch-script.ts';

/** An earlier job's command, before it got Hydra's arguments. A script has the text that it had then. */
export function layerOfCommand({ command: final, name, origin }: JobSpec, project: string): Layer {
  const command = { ...final, ...origin?.beforeHydra } as typeof final;
  const hydra = origin?.beforeHydra && stored(true);
  if (command.kind !== 'script') return { run: stored(command), hydra };
  const { file, path = file, text, args, isTemplate, declared } = command;
  return {
    [isTemplate ? 'template' : 'script']: stored({ file, path: join(project, path), text }),
    run: stored({ kind: 'argv', argv: args }),
    // Slurm's name for the job is the script's own, unless the user gave one.
    name: declared && !declared.jobName ? stored(name) : undefined,
    hydra,
  };
}

/** What a user might not expect of a job that keeps its script. */
export function notesOnScript(old: JobSpec, changed: Layer, project: string, currentCode: boolean): string[] {
  const { file, path, text, isTemplate } = { ...old.command, ...old.origin?.beforeHydra } as BatchScript;
  const today = currentCode && path && join(project, path);
  const isEdited = today && isFile(today) && readScriptText({ file, path: today }).text !== text;
  const flag = isTemplate ? '--template' : '--script';
  return [
    ...(changed.run ? [`The words after -- are the arguments of ${file}.`] : []),
    ...(isEdited ? [`${file} has changed, and the job runs its earlier text. For today's, add ${flag} ${file}.`] : []),
  ];
}
