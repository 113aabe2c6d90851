import { hasRankLabel, PIECE_BYTES, rankLabel } from '../../../model/ranks.ts';
import type { Cursor, Mirror } from '../in-pod/mirror.ts';

/** A row of dots can go on for hours without a line end. */
const LONGEST_LINE_BYTES = 64 * 1024;

/**
 * Writes the ranks' logs into one file as whole, labelled lines, for the holder of the mirror's lock.
 * The order depends on timing, so the cursor is saved with every write, and readers stop at it.
 */
export class MergedLog {
  private readonly mirror: Mirror;
  private readonly cursor: Cursor;
  private readonly offsets: number[];
  private readonly unfinished: Buffer[];
  private readonly file: ReturnType<Mirror['openLog']>;
  private readonly perNode: number;

  /** A pod with several ranks labels their lines itself. What else it prints goes by its first rank. */
  constructor(mirror: Mirror, ranks: number, perNode = 1) {
    this.perNode = perNode;
    this.mirror = mirror;
    this.cursor = mirror.cursor();
    this.offsets = this.cursor.rankOffsets ?? Array(ranks).fill(0);
    this.cursor.rankOffsets = this.offsets;
    this.unfinished = this.offsets.map(() => Buffer.alloc(0));
    this.file = mirror.openLog(this.cursor);
  }

  /** How much of a rank's own log has been merged. */
  offsetOf(rank: number): number {
    return this.offsets[rank] ?? 0;
  }

  /** With no chunk, it ends the rank's last line. */
  add(rank: number, chunk?: Buffer): void {
    const text = Buffer.concat([this.unfinished[rank] as Buffer, chunk ?? Buffer.alloc(0)]);
    // A progress bar ends its lines with a return. One that no text follows may be the first half of CRLF.
    const lastText = text.findLastIndex((byte) => byte !== 0x0d);
    const whole = text.subarray(0, lastText + 1).findLastIndex((byte) => byte === 0x0a || byte === 0x0d) + 1;
    const taken = !chunk || text.length - whole > LONGEST_LINE_BYTES ? text.length : whole;
    this.unfinished[rank] = text.subarray(taken);
    if (!taken) return;
    const label = rankLabel(rank * this.perNode, this.offsets.length * this.perNode);
    const lines = linesOf(text.toString('latin1', 0, taken));
    // An empty piece ends a line that would otherwise be taken to go on.
    const labelled = lines.map((line) =>
      this.perNode > 1 && hasRankLabel(line)
        ? `${line}\n`
        : `${label}${line}\n${line.length === PIECE_BYTES ? `${label}\n` : ''}`,
    );
    this.file.write(Buffer.from(labelled.join(''), 'latin1'));
    this.offsets[rank] = this.offsetOf(rank) + taken;
    this.mirror.saveCursor(this.cursor);
  }

  /** For when the job is over and every rank's log has been added. */
  finish(notes: string[]): void {
    this.file.write(Buffer.from(notes.map((note) => `sortie: ${note}\n`).join('')));
    this.mirror.saveCursor({ ...this.cursor, isWhole: true });
  }

  close(): void {
    this.file.close();
  }
}

/** A return with no text before it ends no line. */
function linesOf(text: string): string[] {
  return text
    .replace(/(?<=^|\n)\r+/g, '')
    .replace(/\r+\n?/g, '\n')
    .split('\n')
    .filter((line, at, all) => line || at < all.length - 1);
}
