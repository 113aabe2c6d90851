import type { Placed } from '../model/ranks.ts';
import type { BatchScript, JobSpec } from '../model/spec.ts';
import { type ChosenCommand, chooseCommand, placeholdersIn } from './command.ts';
import type { Config } from './config.ts';
import { layerOfCommand, notesOnScript } from './earlier/command.ts';
import { changesInAll, earlierPoints, requireChosenTasks, sweepAgain, type TaskChoice } from './earlier/points.ts';
import { refuseChanges, requireSameSecrets } from './earlier/refusals.ts';
import { stackAgain } from './earlier/stack.ts';
import { resolveFolder, resolveFrozenFolder } from './job-folder.ts';
import { type Layer, stored } from './layers.ts';
import { keepParams, keepScript, withChanges } from './origin.ts';
import { type Outline, parseScript, type ResolvedJob, review, specOf } from './outline.ts';
import { withOverrides } from './params/overrides.ts';
import { resolveParams } from './params/resolve.ts';
import { requireProjectFolder } from './project-folder.ts';
import { settleRanksAgain } from './ranks.ts';
import { type JobRequest, layerFromRequest } from './request.ts';
import type { ScriptFile } from './sbatch/batch-script.ts';
import { scriptCommand } from './sbatch/script-command.ts';
import { rankLayers } from './settings.ts';
import { requireTrustedSetup, type Targets, targetsOf } from './stack.ts';

export interface RerunChoices extends TaskChoice {
  /** The job gets the folder as it is now. */
  currentCode?: boolean;
  /** `on` is one of several places. */
  isLane?: boolean;
}

/**
 * As `resolveJob`, with an earlier job's layers in place of today's files and variables, and `request` on top.
 * Secrets are read afresh. `request.on` may name another cluster.
 */
export function resolveRerun(
  config: Config,
  earlier: Placed,
  request: JobRequest,
  choices: RerunChoices = {},
): ResolvedJob {
  const { spec: old } = earlier;
  const { currentCode = false, isLane = false } = choices;
  const changed = layerFromRequest(config, request);
  refuseChanges(old, request, changed, currentCode);
  const hasNewCommand = Boolean(changed.run ?? changed.script ?? changed.template);
  if (hasNewCommand) requireTrustedSetup(config, undefined);
  const stack = stackAgain(config, earlier, changed, isLane);
  const { cluster, target, isInPlace, inherited } = stack;

  const ofCommand = layerOfCommand(old, config.project);
  const written = chooseCommand([ofCommand, changed]) as ChosenCommand;
  const points = earlierPoints(config, old, { changed, set: request.set }, choices);
  const given = resolveParams({
    own: [{ ...ofCommand, addedKeys: old.origin?.addedKeys }, ...points.layers, changed],
    flags: changed,
    set: request.set,
    env: {},
    placeholders: placeholdersIn(written),
  });
  requireChosenTasks(points, given);
  if (hasNewCommand && !points.forEach) given.swept = given.unsettled.axes.flatMap(({ keys }) => keys);
  const chosen = given.overrides ? withOverrides(written, given.overrides) : written;
  const hasNewParams = (given.params?.json ?? '{}') !== (old.params?.json ?? '{}') || given.swept.length > 0;

  const isOldScript = chosen.kind === 'script' && !changed.script && !changed.template;
  // Directives may name files, so they are read again only if the parameters may have changed them.
  const keepsDirectives = isOldScript && !(chosen.isTemplate && hasNewParams);
  const script: ScriptFile | undefined = keepsDirectives
    ? { script: { ...(old.command as BatchScript), text: chosen.text }, layer: stack.script, notes: [] }
    : parseScript(chosen, given, config.cwd);
  const keepsName = isInPlace && cluster.type === 'slurm' && !given.axes.length;
  const fixed = { ...fixedLayer(old, isInPlace, keepsName), name: ofCommand.name };
  const own = [...stack.below, fixed, changed, ...stack.above];
  const { layers, directives, sbatch } = rankLayers(cluster, { inherited, script: script?.layer ?? {}, own });
  const { notes: ofFolder = [], ...folder } = currentCode
    ? { ...resolveFolder(layers, cluster, config), notes: [] }
    : resolveFrozenFolder(layers, cluster, old);
  if (folder.sync !== 'none') requireProjectFolder(config);
  const subfolder = folder.sync === 'none' ? '' : old.subfolder;
  const command =
    chosen.kind === 'script'
      ? scriptCommand(chosen, script as ScriptFile, { config, layers, directives, subfolder, sync: folder.sync })
      : chosen;
  if (isOldScript) (command as BatchScript).path = (old.command as BatchScript).path;
  const hasNewScript = script !== undefined && !keepsDirectives;
  const sweep = sweepAgain(
    old.sweep,
    { axes: given.axes, only: points.only, layers },
    { changed, hasNewScript },
    choices,
  );
  const outline: Outline = {
    ...{ cluster, target, layers, flags: changed, typed: [...stack.typed, changed], chosen, command, given, folder },
    ...{ name: old.name, subfolder, sbatch, sweep, forEach: points.forEach },
  };

  const { spec, secrets } = specOf(outline, config);
  if (isInPlace) requireSameSecrets(old, spec);
  const ranks = settleRanksAgain(earlier, changed, { cluster, spec }, config, currentCode);
  const { resumes, edits, needs, wholeFolder } = old;
  Object.assign(spec, ranks.fields, { resumes, edits, needs, wholeFolder });
  spec.params &&= { ...spec.params, changed: changesInAll(old.params?.changed, spec.params.changed) };
  // Parameters that were checked at first are not checked again, as the schema may have changed or gone since.
  if (spec.checks && !hasNewParams && !changed.params_schema) spec.checks.schemaFile = undefined;
  // A rerun of this rerun keeps the changes, wherever it goes.
  spec.origin = old.origin && {
    ...withChanges(old.origin, changed),
    site: stack.site,
    script: keepsDirectives ? old.origin.script : keepScript(script?.layer),
    ...keepParams(written, given),
  };
  const reviewed = review(outline, spec, config);
  const ofScript = isOldScript ? notesOnScript(old, changed, config.project, currentCode) : [];
  const notes = [ofScript, script?.notes ?? [], ofFolder, given.notes, ranks.notes, reviewed.notes].flat();
  return { cluster, spec, secrets, ...reviewed, notes };
}

/** As `resolveTargets`, with no regard to today's `on`. */
export function targetsOfRerun(config: Config, request: JobRequest): Targets | undefined {
  return targetsOf(config, layerFromRequest(config, request));
}

/** What a job has for good, whichever cluster's layers it meets. Only Slurm lets two jobs have one name. */
function fixedLayer(
  { sync, workdir, from, interactive, nativeName }: JobSpec,
  isInPlace: boolean,
  keepsName: boolean,
): Layer {
  return {
    sync: stored(sync),
    workdir: isInPlace && workdir !== undefined ? stored(() => workdir) : undefined,
    from: stored(from),
    interactive: stored(interactive),
    native_name: keepsName ? stored(nativeName) : undefined,
  };
}
