import { usageError } from '../errors.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Run } from '../model/run.ts';
import type { Command, JobSpec } from '../model/spec.ts';
import type { Config } from './config.ts';
import { requireGpuShare, unhonouredFlags } from './honoured.ts';
import { resolveFrozenFolder, resolveOutputs } from './job-folder.ts';
import { type Layer, latest } from './layers.ts';
import { parsePlace } from './on.ts';
import { restoreOrigin, sbatchLayer, withChanges } from './origin.ts';
import { sweepOf } from './params/sweep.ts';
import { requireProjectFolder } from './project-folder.ts';
import { settleRanksAgain } from './ranks.ts';
import { type JobRequest, layerFromRequest } from './request.ts';
import type { ResolvedJob } from './resolve.ts';
import { withoutOverridden } from './sbatch/precedence.ts';
import { rankLayers, resolveSettings, sbatchWords } from './settings.ts';
import { oneTarget, requireTrustedSetup, stackOn } from './stack.ts';
import { digestPassedOn, readSecretsAgain, typedNamesOf } from './variables.ts';

const CHANGEABLE = ['on', 'gpus', 'perGpu', 'tasksPerNode', 'cpus', 'memory', 'time', 'queue', 'account', 'image'];

type Stored = Pick<Run, 'cluster' | 'spec'>;
type Settled = Omit<ResolvedJob, 'unhonoured'>;

/** A stored job's settings, with `changes` on top and its secrets read afresh. `changes.on` may name another cluster. */
export function resolveRerun(config: Config, stored: Stored, changes: JobRequest): ResolvedJob {
  const [fixed] =
    Object.entries(changes).find(([key, value]) => value !== undefined && !CHANGEABLE.includes(key)) ?? [];
  if (fixed) throw usageError(`A rerun cannot change ${fixed}.`, 'Submit the job afresh.');
  if (stored.spec.sync !== 'none') requireProjectFolder(config);
  const { on: target, ...changed } = layerFromRequest(config, changes);
  const part = target && parsePlace(oneTarget(target));
  // Only Slurm lets two jobs have one name.
  const nativeName = stored.cluster.type === 'slurm' ? stored.spec.nativeName : undefined;
  const spec = { ...stored.spec, key: undefined, after: undefined, nativeName, outputDir: undefined };
  const ofPart = layerFromRequest(config, { queue: part?.queue, account: part?.account });
  const moves = part && part.cluster !== stored.cluster.name;
  const resolved = moves
    ? elsewhere(config, spec, target, changed)
    : inPlace(config, { ...stored, spec }, { ...changed, ...ofPart });
  Object.assign(resolved.spec, settleRanksAgain(stored, changed, resolved, config));
  const place = part ?? { name: stored.cluster.name, cluster: stored.cluster.name };
  const unhonoured = unhonouredFlags(changed, resolved, place);
  // A rerun of this rerun keeps the changes, wherever it goes.
  return {
    ...resolved,
    unhonoured,
    spec: { ...resolved.spec, origin: spec.origin && withChanges(spec.origin, changed) },
  };
}

function inPlace(config: Config, { cluster, spec }: Stored, changed: Layer): Settled {
  const directives = spec.command.kind === 'script' ? spec.command.directives : [];
  const [ofScript = [], sbatch = []] = [directives, spec.sbatch].map((words) =>
    sbatchWords(withoutOverridden([sbatchLayer(words), changed])),
  );
  const secrets = readSecretsAgain(spec, config);
  return {
    cluster: asReachedToday(config, cluster),
    spec: {
      ...spec,
      command: withDirectives(spec.command, ofScript),
      sbatch,
      // No GPUs is a change too, and has no value.
      gpus: changed.gpus ? changed.gpus.value : spec.gpus,
      cpus: changed.cpus?.value ?? spec.cpus,
      memoryBytes: changed.memory?.value ?? spec.memoryBytes,
      timeSeconds: changed.time?.value ?? spec.timeSeconds,
      queue: changed.queue?.value ?? spec.queue,
      account: changed.account?.value ?? spec.account,
      image: changed.image?.value ?? spec.image,
      passedVariables: digestPassedOn(spec.secretSources, secrets, config.project),
    },
    secrets,
    notes: [],
  };
}

function elsewhere(config: Config, old: JobSpec, on: Layer['on'], changed: Layer): Settled {
  if (!old.origin) {
    throw usageError(
      "This job's record does not say which of its settings came from its cluster.",
      'Rerun it where it ran, or submit it afresh with sortie run.',
    );
  }
  // The other cluster's table is today's.
  requireTrustedSetup(config, undefined);
  const kept = restoreOrigin(old.origin, config);
  const { cluster, target, inherited, own } = stackOn(config, on, {
    ...kept,
    last: [kept.variables, kept.flags, ...kept.changes, changed],
  });
  const { layers, directives, sbatch } = rankLayers(cluster, { inherited, script: kept.script, own });
  const { secrets, ...settings } = resolveSettings(layers, cluster, config);
  const { notes, ...folder } = resolveFrozenFolder(layers, cluster, old);
  const sweep = old.sweep && sweepOf(old.sweep.axes, layers);
  const spec: JobSpec = {
    name: old.name,
    command: withDirectives(old.command, directives),
    subfolder: old.subfolder,
    interactive: old.interactive,
    params: old.params,
    // An array that came from the first cluster's table is still the job's.
    sweep: old.sweep?.array ? { ...old.sweep, ...sweep, array: old.sweep.array } : sweep,
    ...settings,
    from: old.from,
    sbatch,
    ...folder,
    typedNames: folder.prepare && typedNamesOf(layers, kept.flags),
    outputs: resolveOutputs(latest(layers, 'outputs'), kept.flags.outputs ? old.subfolder : ''),
    checkpoint: old.checkpoint,
  };
  requireGpuShare(layers, { cluster, spec }, target);
  return { cluster, spec, secrets, notes };
}

function asReachedToday(config: Config, stored: Cluster): Cluster {
  const today = config.clusters.get(stored.name)?.cluster;
  return today?.type === stored.type ? today : stored;
}

function withDirectives(command: Command, directives: string[]): Command {
  return command.kind === 'script' ? { ...command, directives } : command;
}
