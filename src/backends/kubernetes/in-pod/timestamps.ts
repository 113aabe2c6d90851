const TIMESTAMP = /^(\d{4}-\d\d-\d\dT[\d:]{8})(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/;
const LONGEST_TIMESTAMP = 40;
const SPACE = 0x20;
const NEWLINE = 0x0a;

/** A place in a pod's log: so many bytes into the `count`th of the lines that have this time. */
export interface Position {
  time: string;
  count: number;
  bytes: number;
}

/**
 * Reads a log that was asked for with timestamps, and gives what lies after a position, without them.
 * The API resumes only at a whole second, and lines may well repeat, so the overlap is found by time and count.
 */
export class TimestampedLog {
  position: Position | undefined;
  /** Whether the log went on without the line that it was to resume in. Rotation has then taken at least that line. */
  missedOverlap = false;
  /** What came in place of a timestamp. The kubelet reports its own troubles so, with status 200. */
  complaint: string | undefined;
  private overlap: { after: bigint; count: number; bytes: number } | undefined;
  private head = '';
  private inLine = false;
  private skipping = 0;

  constructor(position: Position | undefined) {
    this.position = position;
    this.overlap = position && { after: nanosecondsOf(position.time), count: position.count, bytes: position.bytes };
  }

  /** For `sinceTime`. */
  get since(): string | undefined {
    return this.position?.time.replace(/\.\d+/, '');
  }

  read(chunk: Buffer): Buffer {
    const pieces: Buffer[] = [];
    for (let at = 0; at < chunk.length && this.complaint === undefined; ) {
      if (!this.inLine) {
        const space = chunk.indexOf(SPACE, at);
        this.head += chunk.toString('latin1', at, space < 0 ? chunk.length : space);
        if (space < 0 && this.head.length <= LONGEST_TIMESTAMP) break;
        if (TIMESTAMP.test(this.head)) this.beginLine(this.head);
        else this.complaint = this.head + chunk.toString('utf8', Math.max(space, 0)).trimEnd();
        at = space + 1;
        continue;
      }
      const end = chunk.indexOf(NEWLINE, at) + 1;
      const line = chunk.subarray(at, end || chunk.length);
      const fresh = line.subarray(Math.min(this.skipping, line.length));
      this.skipping -= line.length - fresh.length;
      if (fresh.length && this.position) {
        pieces.push(fresh);
        this.position = { ...this.position, bytes: this.position.bytes + fresh.length };
      }
      this.inLine = end === 0;
      at += line.length;
    }
    return Buffer.concat(pieces);
  }

  private beginLine(time: string): void {
    const { overlap, position } = this;
    this.head = '';
    this.inLine = true;
    this.skipping = 0;
    if (overlap) {
      const at = nanosecondsOf(time);
      if (at <= overlap.after) {
        const isLast = at === overlap.after && --overlap.count === 0;
        this.skipping = isLast ? overlap.bytes : Number.POSITIVE_INFINITY;
        if (isLast) this.overlap = undefined;
        return;
      }
      this.missedOverlap = true;
      this.overlap = undefined;
    }
    this.position = { time, count: position?.time === time ? position.count + 1 : 1, bytes: 0 };
  }
}

function nanosecondsOf(time: string): bigint {
  const [, seconds, fraction = '', zone] = TIMESTAMP.exec(time) ?? [];
  return BigInt(Date.parse(`${seconds}${zone}`)) * 1_000_000n + BigInt(fraction.padEnd(9, '0').slice(0, 9));
}
