import { usageError } from './errors.ts';
import type { JobSpec } from './spec.ts';

const LABEL = /^ *(\d+): /;
const LONGEST_LABEL = 12;
/** srun cuts a long line into labelled pieces. So in a merged log, a line of just this length goes on in its rank's next. */
export const PIECE_BYTES = 1024;

/** On how many nodes the command runs. A batch script runs once, however many nodes it has. */
export function rankCount({ command, nodes = 1 }: JobSpec): number {
  return command.kind === 'script' ? 1 : nodes;
}

export function checkRank(spec: JobSpec, rank: number): void {
  const count = rankCount(spec);
  if (Number.isInteger(rank) && rank >= 0 && rank < count) return;
  throw usageError(
    `The job has no rank ${rank}.`,
    count > 1 ? `Its ranks are 0 to ${count - 1}.` : 'It has only rank 0.',
  );
}

/** What starts each of a rank's lines in a merged log. It is the form of `srun --label`. */
export function rankLabel(rank: number, count: number): string {
  return `${String(rank).padStart(String(count - 1).length)}: `;
}

/** Gives a function that takes a merged log, in chunks of any size, and keeps one rank's lines without their labels. */
export function rankFilter(rank: number): (chunk: Buffer) => Buffer {
  let head = '';
  let lineBytes = 0;
  let line: 'unlabelled' | 'kept' | 'dropped' = 'unlabelled';
  return (chunk) => {
    const kept: Buffer[] = [];
    for (let at = 0; at < chunk.length; ) {
      const end = chunk.indexOf(0x0a, at) + 1 || chunk.length;
      if (line === 'unlabelled') {
        const start = head + chunk.toString('latin1', at, Math.min(end, at + LONGEST_LABEL));
        const label = LABEL.exec(start);
        if (label) at += label[0].length - head.length;
        if (label || start.length >= LONGEST_LABEL) line = Number(label?.[1]) === rank ? 'kept' : 'dropped';
        head = start;
      }
      const endsLine = chunk[end - 1] === 0x0a;
      if (line === 'kept') {
        lineBytes += end - at;
        kept.push(chunk.subarray(at, endsLine && lineBytes === PIECE_BYTES + 1 ? end - 1 : end));
      }
      if (endsLine) [head, lineBytes, line] = ['', 0, 'unlabelled'];
      at = end;
    }
    return Buffer.concat(kept);
  };
}
