import { usageError } from '../errors.ts';
import type { BatchScript, Command } from '../model/spec.ts';
import { keysIn, piecesOf } from '../text/placeholders.ts';
import { suggestion } from '../text/suggest.ts';
import type { Config } from './config.ts';
import type { Layer } from './layers.ts';
import { readScriptText, type ScriptText } from './sbatch/batch-script.ts';

export type ChosenCommand =
  Exclude<Command, BatchScript> | (ScriptText & { kind: 'script'; args: string[]; isTemplate: boolean });

/** A later script or shell line replaces all before it. A later argv does too, unless it is a script's arguments. */
export function chooseCommand(layers: Layer[]): ChosenCommand | undefined {
  const current = layers.slice(
    Math.max(
      0,
      layers.findLastIndex(({ script, template, run }) => script || template || isShellLine(run)),
    ),
  );
  const { template, script = template } = current[0] ?? {};
  if (template && script !== template)
    throw template.input.refuse('A template cannot go with a script.', 'Give one of the two.');
  const run = current.findLast((layer) => layer.run)?.run;
  if (script) {
    if (run?.value.kind === 'shell') {
      throw run.input.refuse('A shell line cannot go with a script.', "Give the script's arguments as a list.");
    }
    return {
      kind: 'script',
      ...readScriptText(script.value),
      args: run?.value.argv ?? [],
      isTemplate: Boolean(template),
    };
  }
  if (run?.value.kind === 'argv' && !run.value.argv[0]) {
    throw run.input.refuse('This names no program.', 'Start it with the program to run.');
  }
  return run?.value;
}

/** The keys of all that looks like a placeholder in the command. */
export function placeholdersIn(command: ChosenCommand): string[] {
  const texts =
    command.kind === 'script'
      ? [command.isTemplate ? command.text : '', ...command.args]
      : command.kind === 'argv'
        ? command.argv
        : [command.line];
  return texts.flatMap((text) => keysIn(piecesOf(text)));
}

export function nothingToRun({ jobNames }: Config, job: string | undefined): Error {
  if (job !== undefined) {
    return usageError(`[jobs.${job}] has nothing to run.`, 'Give it a run or a script key, or put a command after --.');
  }
  const orJob = jobNames.length > 0 ? ` Or name a job: ${jobNames.join(', ')}.` : '';
  return usageError(
    'There is nothing to run.',
    `Put a command after --, as in "sortie run -- python train.py".${orJob}`,
  );
}

export function noSuchJob({ jobNames }: Config, job: string): Error {
  const hints = [jobNames.length > 0 ? suggestion(job, jobNames, 'jobs') : 'No job is configured.'];
  if (jobNames.length === 0 || /[./\s]|^(python\d*|torchrun|uv|bash|sh|echo|make|srun|nvidia-smi)$/.test(job)) {
    hints.push(`To run a command, put it after --: sortie run -- ${job}`);
  }
  return usageError(`There is no job table [jobs.${job}].`, hints.join(' '));
}

function isShellLine(run: Layer['run']): boolean {
  return run?.value.kind === 'shell';
}
