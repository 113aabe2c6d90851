import { usageError } from '../../errors.ts';
import { mostAttempts } from '../../model/attempts.ts';
import type { Submission } from '../../model/run.ts';
import { jobFiles } from '../../runner/job-files.ts';
import { SWEEP_FILES } from '../folder/sweeps.ts';
import pool from './pool.sh?raw';

const GRACE_SECONDS = 10;
/** The runner keeps its pid, which is its claim. */
const GO_AGAIN = 'go_again() { set -- "$dir"; command eval "$inherited" 2>/dev/null; exec sh "$1/runner.sh" "$1"; }\n';

export function filesOf(job: Submission): Record<string, string> {
  const { nodes = 1, gpus, timeSeconds, sweep } = job.spec;
  if (nodes > 1)
    throw usageError(`This machine is one node, and the job asks for ${nodes}.`, 'Name a cluster with --on.');
  if (gpus && !Number.isInteger(gpus.count)) throw usageError('This machine gives out whole GPUs only.', 'Ask for 1.');
  const files = jobFiles(job, {
    nativeId: '$$',
    timeLimitSeconds: timeSeconds,
    graceSeconds: GRACE_SECONDS,
    mayRequeue: false,
    startsAttempts: true,
    functions: mostAttempts(job.spec) ? GO_AGAIN : undefined,
    nodeFolder: `"\${TMPDIR:-/tmp}"`,
    secretsAreFiles: true,
    onEachNode: '',
    nodes: '1',
    gpus: String(gpus?.count ?? 1),
    exports: '',
  });
  return sweep ? { ...files, ...SWEEP_FILES, 'pool.sh': pool } : files;
}
