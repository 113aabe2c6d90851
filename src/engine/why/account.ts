import { publicId } from '../../model/race.ts';
import type { JobRecord } from '../../model/record.ts';
import { formatBytes, formatDuration } from '../../text/format.ts';

/** `meaning` is in plain words, and holds on any cluster. */
export interface Account {
  meaning: string;
  advice: string[];
}

/** Shells report a program that signal N killed as 128 + N. */
const EXIT_CODES: Record<number, string> = {
  126: 'A shell gives this code for a program that cannot be executed.',
  127: 'A shell gives this code for a program that was not found.',
  134: 'That is signal ABRT: the program aborted itself.',
  137: 'That is signal KILL, which often means that memory ran out.',
  139: 'That is signal SEGV: the program crashed.',
  143: 'That is signal TERM: something told it to stop.',
};

const plain = (meaning: string, ...advice: string[]): Account => ({ meaning, advice });

/** What the record alone says of a job. */
export function accountOf(record: JobRecord): Account {
  const { cluster, status, cancelRequested } = record;
  const id = publicId(record);
  switch (status.state) {
    case 'submitting':
      return plain(`It is being sent, and ${cluster.name} has not confirmed it yet.`);
    case 'queued':
      return plain('It is in the queue. The scheduler has given no reason yet.');
    case 'starting':
      return plain('It has been given its resources, and is starting.');
    case 'running':
      return plain('It is running, and waits for nothing.');
    case 'succeeded':
      return plain('Its command exited with 0.');
    case 'cancelled':
      return plain(cancelRequested ? 'It was cancelled with sortie.' : 'It was stopped from outside sortie.');
    case 'lost':
      return plain(
        `${cluster.name} no longer knows it, and it left no record of its end.`,
        `Fetch what it left (sortie pull ${id}), and submit it again.`,
      );
    case 'failed':
      return failureOf(record);
  }
}

function failureOf(record: JobRecord): Account {
  const { cluster, spec, status } = record;
  const readLog = `Read the whole log: sortie logs ${publicId(record)}`;
  const resume = `Go on from the files that it wrote: sortie resume ${publicId(record)}`;
  const { commandCode: code } = status;
  switch (status.reason ?? 'exit') {
    case 'exit':
      if (!code) return plain('Its command failed, and left no exit code.', readLog);
      return plain(
        `Its command exited with ${code}. ${EXIT_CODES[code] ?? ''}`.trim(),
        ...(code === 127 ? ["Check the program's name, and that setup or the image puts it on the PATH."] : []),
        readLog,
      );
    case 'timeout':
      return plain(
        spec.timeSeconds
          ? `It reached its time limit of ${formatDuration(spec.timeSeconds)}.`
          : `It reached the time limit that ${cluster.name} set for it.`,
        resume,
        spec.requeue
          ? 'Ask for longer with --time, or allow more attempts with --max-attempts.'
          : 'Ask for longer with --time, or save checkpoints and go on from them with --requeue.',
      );
    case 'oom':
      return spec.memoryBytes
        ? plain(
            `It was killed for using more than its ${formatBytes(spec.memoryBytes)} of memory.`,
            `Try --memory ${sizeFlag(2 * spec.memoryBytes)}. This is the node's memory, not the GPU's.`,
          )
        : plain('It was killed for using more memory than it gets by default.', 'Say how much it needs with --memory.');
    case 'preempted':
      return plain(
        'Its resources were taken away while it ran.',
        resume,
        'If you can, choose a queue or a priority that is not preempted.',
      );
    case 'node':
      if (cluster.type === 'ssh' || cluster.type === 'local')
        return plain('It did not outlast its machine.', `Run it again: sortie rerun ${publicId(record)}`);
      return plain(
        'Its node failed, could not start it, or evicted it.',
        'Submit it again. If that ends the same way, tell the administrators.',
      );
    case 'image':
      return plain(
        `Its image${spec.image ? `, ${spec.image},` : ''} could not be pulled, or could not run the job.`,
        "Check the name and tag in --image, and that the cluster may pull from the image's registry.",
      );
    case 'dependency':
      return plain(
        'A job that it depended on did not end as required, or went on as a new Slurm job.',
        'If that job has failed, run it again. Then submit this one again.',
      );
    case 'setup':
      return plain(
        'Its folder or environment could not be made, so its command never ran.',
        'Check its setup, prepare, links and volumes.',
      );
    case 'rejected':
      return plain('Its command never ran.');
  }
}

function sizeFlag(bytes: number): string {
  const mebibytes = Math.ceil(bytes / 1024 ** 2);
  return mebibytes % 1024 ? `${mebibytes}M` : `${mebibytes / 1024}G`;
}
