const TIMESTAMP = /^(\d{4}-\d\d-\d\dT[\d:]{8})(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/;
const LONGEST_TIMESTAMP = 40;
const LONGEST_COMPLAINT = 1000;
const SPACE = 0x20;
const NEWLINE = 0x0a;

/** A place in a pod's log: so many bytes into the `count`th of the lines that have this time. */
export interface Position {
  time: string;
  count: number;
  bytes: number;
  /** The latest time so far, if an earlier line had it: stdout and stderr are stamped apart, so times can step back. */
  latest?: string;
}

/**
 * Reads a log that was asked for with timestamps, and gives what lies after a position, without them.
 * The API resumes only at a whole second, and lines may well repeat, so the overlap is found by time and count.
 */
export class TimestampedLog {
  /** Whether the log went on without the line that it was to resume in. Rotation has then taken at least that line. */
  missedOverlap = false;
  /** What came in place of a timestamp. The kubelet reports its own troubles so, with status 200. */
  complaint: string | undefined;
  private overlap: { time: bigint; latest: bigint; count: number; bytes: number } | undefined;
  private state: 'head' | 'line' | 'fragment' | 'complaint' = 'head';
  private head = '';
  private mayBeFragment: boolean;
  private skipping = 0;

  constructor(public position: Position | undefined) {
    this.mayBeFragment = position !== undefined;
    this.overlap = position && {
      ...position,
      time: nanosecondsOf(position.time),
      latest: nanosecondsOf(position.latest ?? position.time),
    };
  }

  /** For `sinceTime`. */
  get since(): string | undefined {
    return this.position?.time.replace(/\.\d+/, '');
  }

  read(chunk: Buffer): Buffer {
    const pieces: Buffer[] = [];
    for (let at = 0; at < chunk.length; ) {
      if (this.state === 'head') {
        at = this.readHead(chunk, at);
        continue;
      }
      const end = chunk.indexOf(NEWLINE, at) + 1;
      const line = chunk.subarray(at, end || chunk.length);
      if (this.state === 'line') pieces.push(this.freshPartOf(line));
      else
        this.complaint = `${this.complaint}${line.subarray(0, LONGEST_COMPLAINT)}`
          .slice(0, LONGEST_COMPLAINT)
          .replace('\n', ' ');
      if (end && this.state !== 'complaint') this.state = 'head';
      at += line.length;
    }
    return Buffer.concat(pieces);
  }

  /** Gives where the rest of the line starts. */
  private readHead(chunk: Buffer, from: number): number {
    const limit = Math.min(chunk.length, from + LONGEST_TIMESTAMP);
    let end = from;
    while (end < limit && chunk[end] !== SPACE && chunk[end] !== NEWLINE) end++;
    this.head += chunk.toString('latin1', from, end);
    if (end === limit && this.head.length < LONGEST_TIMESTAMP) return end;
    const { head, mayBeFragment } = this;
    this.head = '';
    this.mayBeFragment = false;
    if (chunk[end] === SPACE && TIMESTAMP.test(head)) {
      this.complaint = undefined;
      this.beginLine(head);
      return end + 1;
    }
    // A long line is stored in parts, each with its own time. A resumed stream starts with the later parts of one
    // that began before its second, unstamped. Only the stamped line after it tells that from a complaint.
    this.state = mayBeFragment ? 'fragment' : 'complaint';
    this.complaint = (this.complaint ?? '') + head;
    return end;
  }

  private freshPartOf(line: Buffer): Buffer {
    const fresh = line.subarray(Math.min(this.skipping, line.length));
    this.skipping -= line.length - fresh.length;
    if (fresh.length && this.position) this.position = { ...this.position, bytes: this.position.bytes + fresh.length };
    return fresh;
  }

  private beginLine(time: string): void {
    const { overlap, position } = this;
    this.state = 'line';
    this.skipping = 0;
    if (overlap) {
      const at = nanosecondsOf(time);
      if (at <= overlap.latest) {
        const isLast = at === overlap.time && --overlap.count === 0;
        this.skipping = isLast ? overlap.bytes : Number.POSITIVE_INFINITY;
        if (isLast) this.overlap = undefined;
        return;
      }
      this.missedOverlap = true;
      this.overlap = undefined;
    }
    const latest = position?.latest ?? position?.time;
    // Comparing the text first spares most lines the parsing.
    const stepsBack = latest !== undefined && time < latest && nanosecondsOf(time) < nanosecondsOf(latest);
    this.position = {
      time,
      count: position?.time === time ? position.count + 1 : 1,
      bytes: 0,
      ...(stepsBack && { latest }),
    };
  }
}

function nanosecondsOf(time: string): bigint {
  const [, seconds, fraction = '', zone] = TIMESTAMP.exec(time) ?? [];
  return BigInt(Date.parse(`${seconds}${zone}`)) * 1_000_000n + BigInt(fraction.padEnd(9, '0').slice(0, 9));
}
