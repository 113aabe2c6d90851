import { randomBytes } from 'node:crypto';
import { bytesFromText } from '../text/bytes.ts';

/**
 * A script's reply is raw data with marks between: lines that start with a byte and a random token. Whatever a
 * banner, an rc file or a job prints cannot be taken for a mark, and a reply without its last mark is cut short.
 */
export type Part = { mark: string[] } | { data: Buffer };

const READ_SCRIPT = `sh -c 'while IFS= read -r s; do case $s in :*) eval "$s"; exit;; esac; done'`;

/** All that the login shell sees. It means the same in sh, bash, zsh, tcsh and fish. */
export const LOGIN_LINE = `exec ${READ_SCRIPT}`;

/** The same, but the login shell stays as the script's parent, whose first variables `login.sh` reads. */
export const SSH_LOGIN_LINE = `${READ_SCRIPT} && true`;

/**
 * What comes on stdin before the script's line, and is skipped. The empty lines are for an rc file that asks questions.
 * The next is for one that execs another shell, which then takes its commands from stdin.
 */
const PREAMBLE = `\n\n\n\n${LOGIN_LINE}\n:;`;

export function newToken(): string {
  return randomBytes(9).toString('hex');
}

/** What goes first on stdin. What follows is the script's input. */
export function encodeScript(script: string, token: string): string {
  const framed = `mark() { printf '\\036%s%s\\n' ${token} "$*"; }
exec 3>&1
mark begin
complaints=$(exec 2>&1 >&3 3>&-; eval "$script")
mark end "$?"
printf %s "$complaints"
mark done`;
  return PREAMBLE + inBlocks(`script=${oneLine(script)}; eval ${oneLine(framed)}`);
}

/** As `encodeScript`, for a script that keeps its streams to itself after one mark on each. */
export function encodeAttachedScript(script: string, token: string): string {
  const marked = `printf '\\036%s\\n' ${token}; printf '\\036%s\\n' ${token} >&2\n${script}`;
  return `${PREAMBLE}${evalLine(marked)}\n`;
}

/** A line, after a short one that runs it. `read` takes a byte at a time. dd takes blocks, and none of the input behind them. */
function inBlocks(line: string): string {
  const more = `more=$(dd bs=$((${line.length} - \${#s})) count=1 2>/dev/null)`;
  const fail = '{ echo "dd is missing, or the script was cut short" >&2; exit 1; }';
  return `s=; while [ \${#s} -lt ${line.length} ]; do ${more}; [ -n "$more" ] || ${fail}; s=$s$more; done; eval "$s"\n${line}`;
}

/** A script as one line of ASCII. */
export function evalLine(script: string): string {
  return `eval ${oneLine(script)}`;
}

/** An ASCII word without newlines that expands to the text, since `read` knows only lines and may decode them. */
function oneLine(text: string): string {
  const escaped = bytesFromText(text)
    .toString('latin1')
    .replace(/[^ -~]|['\\]/g, (byte) =>
      byte === '\n' ? '\\n' : `\\0${byte.charCodeAt(0).toString(8).padStart(3, '0')}`,
    );
  return `"$(printf %b '${escaped}')"`;
}

/** Splits a stream into data and marks, wherever its chunks happen to end. */
export class FrameReader {
  private readonly prefix: Buffer;
  private held: Buffer = Buffer.alloc(0);

  constructor(token: string) {
    this.prefix = Buffer.from(`\x1e${token}`);
  }

  /** Whether the last chunk ended in what may be the start of a mark. */
  get isMidMark(): boolean {
    return this.held.length > 0;
  }

  read(chunk: Buffer): Part[] {
    const parts: Part[] = [];
    let rest = this.held.length ? Buffer.concat([this.held, chunk]) : chunk;
    for (;;) {
      const found = rest.indexOf(this.prefix);
      const start = found >= 0 ? found : this.startOfPartialPrefix(rest);
      if (start > 0) parts.push({ data: rest.subarray(0, start) });
      const end = found >= 0 ? rest.indexOf('\n', start) : -1;
      if (end < 0) {
        this.held = rest.subarray(start);
        return parts;
      }
      parts.push({ mark: rest.toString('latin1', start + this.prefix.length, end).split(' ') });
      rest = rest.subarray(end + 1);
    }
  }

  private startOfPartialPrefix(bytes: Buffer): number {
    for (let start = Math.max(0, bytes.length - this.prefix.length + 1); start < bytes.length; start++) {
      if (bytes[start] === this.prefix[0] && this.prefix.indexOf(bytes.subarray(start)) === 0) return start;
    }
    return bytes.length;
  }
}
