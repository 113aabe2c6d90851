import type { Cluster } from '../model/cluster.ts';
import type { Checks, JobSpec, Requeue } from '../model/spec.ts';
import { gathered, type Layer, latest } from './layers.ts';

const DEFAULT_REQUEUE: Requeue = { mostAttempts: 10, warnSignal: 'USR1', warnSeconds: 120 };

/** The keys that tie a job to other jobs, to its own later attempts, and to what is done before and after it. */
export function resolveExperiment(
  layers: Layer[],
  cluster: Cluster,
): Pick<JobSpec, 'requeue' | 'after' | 'from' | 'checks' | 'onPull'> {
  const requeue: Requeue = {
    mostAttempts: latest(layers, 'max_attempts')?.value ?? DEFAULT_REQUEUE.mostAttempts,
    warnSignal: latest(layers, 'warn_signal')?.value ?? DEFAULT_REQUEUE.warnSignal,
    warnSeconds: latest(layers, 'warn_before')?.value ?? DEFAULT_REQUEUE.warnSeconds,
  };
  const idle = (['max_attempts', 'warn_signal', 'warn_before'] as const)
    .map((key) => latest(layers, key))
    .find((setting) => setting && !setting.inherited);
  if (idle && !latest(layers, 'requeue'))
    throw idle.input.refuse('This has no effect without requeue.', 'Add --requeue.');
  const after = (['after', 'after_any'] as const).flatMap(
    (key) => latest(layers, key)?.value.map((job) => ({ job, isAnyEnd: key === 'after_any' })) ?? [],
  );
  const mustExist = layers.flatMap(({ must_exist }) => must_exist?.value ?? []).map((path) => path(cluster.type));
  const checks: Checks = {
    schemaFile: latest(layers, 'params_schema')?.value,
    mustExist: gathered(mustExist),
    confirm: latest(layers, 'confirm')?.value,
    confirmAboveGpuHours: latest(layers, 'confirm_above')?.value,
  };
  return {
    requeue: latest(layers, 'requeue')?.value ? requeue : undefined,
    after: after.length ? after : undefined,
    from: latest(layers, 'from')?.value,
    checks: Object.values(checks).some((value) => value !== undefined) ? checks : undefined,
    onPull: latest(layers, 'on_pull')?.value,
  };
}
