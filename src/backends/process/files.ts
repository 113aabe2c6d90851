import { usageError } from '../../errors.ts';
import { mostAttempts } from '../../model/attempts.ts';
import type { Submission } from '../../model/run.ts';
import { slurmOnlyDirectives } from '../../model/script-directives.ts';
import { jobFiles } from '../../runner/job-files.ts';
import type { Plan } from '../backend.ts';
import { SWEEP_FILES } from '../folder/sweeps.ts';
import listing from './gpus.sh?raw';
import queue from './queue.sh?raw';
import start from './start.sh?raw';
import tickets from './tickets.sh?raw';

const GRACE_SECONDS = 10;
/** The runner keeps its pid, which is its claim. */
const GO_AGAIN = 'go_again() { set -- "$dir"; command eval "$inherited" 2>/dev/null; exec sh "$1/runner.sh" "$1"; }\n';

export function planOf(job: Submission): Plan {
  const { command, image } = job.spec;
  const place = placeOf(job);
  const ignored = slurmOnlyDirectives(command);
  const notes = ignored.length ? [`These directives mean nothing on ${place}: ${ignored.join(' ')}`] : [];
  if (image) notes.push(`On ${place} the job runs without its image, ${image}.`);
  return { text: `# command.sh, which the runner starts on ${place}\n${filesOf(job)['command.sh']}`, notes };
}

export function filesOf(job: Submission): Record<string, string> {
  const { nodes = 1, gpus, timeSeconds, sweep, env, secretNames } = job.spec;
  if (nodes > 1)
    throw usageError(`A job on ${placeOf(job)} gets one node, not ${nodes}.`, 'Name another cluster with --on.');
  if (gpus && !Number.isInteger(gpus.count))
    throw usageError(`A job on ${placeOf(job)} gets whole GPUs only.`, 'Ask for 1.');
  if (gpus && [...Object.keys(env), ...secretNames].includes('CUDA_VISIBLE_DEVICES'))
    throw usageError(
      `The job sets CUDA_VISIBLE_DEVICES, so on ${placeOf(job)} it could take GPUs that others hold.`,
      'Take that out of its variables and env files: --gpus sets it.',
    );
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
  return {
    ...files,
    'start.sh': start,
    ...(gpus && { 'queue.sh': listing + tickets + queue }),
    ...(sweep && SWEEP_FILES),
  };
}

function placeOf({ cluster }: Submission): string {
  return cluster.type === 'local' ? 'this machine' : cluster.name;
}
