import { createHash } from 'node:crypto';
import { SortieError } from '../../../errors.ts';
import { countOf } from '../../../text/format.ts';
import { FrameReader } from '../../../transport/frames.ts';
import { hasStatus } from '../../../transport/kube/api.ts';
import { Silence } from '../../../transport/kube/http.ts';
import { exitOf, markerToken, type PodExit, parsePodExit } from '../exit-record.ts';
import { isOver, type Pod, startOf } from '../objects.ts';
import type { PodAccess } from '../pod-access.ts';
import type { Cursor, Mirror } from './mirror.ts';
import { TimestampedLog } from './timestamps.ts';

/** A stream can stall for good, as after a rotation, and looks then like a quiet job. Asking again costs little. */
const QUIET_MS = 15_000;
const SAVE_EVERY_MS = 1000;
const MOST_BUNDLE_CHARACTERS = 8 * 1024 ** 2;
const KEEP_IT = 'A workspace keeps the whole log.';

export interface CopyRequest {
  access: PodAccess;
  mirror: Mirror;
  id: string;
  /** Oldest first. */
  pods: Pod[];
  follow: boolean;
  signal?: AbortSignal;
  onGrowth?: () => void;
}

export function hasMoreToCopy({ finished, current }: Cursor, pods: Pod[]): boolean {
  return current !== undefined || pods.some((pod) => startOf(pod) && !finished.includes(pod.metadata.uid));
}

/** Extends the mirror with what the pods' logs hold now. The caller holds its lock. */
export async function copyPodLogs(request: CopyRequest): Promise<void> {
  const copy = new LogCopy(request);
  try {
    await copy.run();
  } finally {
    copy.close();
  }
}

class LogCopy {
  private readonly cursor: Cursor;
  private readonly log: ReturnType<Mirror['openLog']>;
  /** The cursor at the last place from which a new stream can go on: never inside a marker or the outputs. */
  private resumable: Cursor;
  private savedAt = 0;

  constructor(private readonly request: CopyRequest) {
    this.cursor = request.mirror.cursor();
    this.resumable = structuredClone(this.cursor);
    this.log = request.mirror.openLog(this.cursor);
  }

  async run(): Promise<void> {
    const { cursor } = this;
    const { pods } = this.request;
    if (cursor.current && !pods.some(({ metadata }) => metadata.uid === cursor.current?.uid)) {
      this.say(`the pod has gone, and the end of its log may be missing. ${KEEP_IT}`);
      this.finishPod(undefined);
    }
    for (const pod of pods) {
      const { uid } = pod.metadata;
      if (!startOf(pod) || cursor.finished.includes(uid)) continue;
      if (!cursor.current && cursor.finished.length) this.say(`attempt ${cursor.finished.length + 1}`);
      cursor.current ??= { uid, lines: 0, sawStart: false, mayHaveGap: false };
      if (cursor.current.uid !== uid || !(await this.copyPod(pod, cursor.current))) return;
    }
  }

  close(): void {
    this.log.close();
    this.request.mirror.saveCursor(this.resumable);
  }

  /** Gives whether this pod's log is done with. */
  private async copyPod(pod: Pod, current: NonNullable<Cursor['current']>): Promise<boolean> {
    const { access, id, follow, signal, onGrowth } = this.request;
    const lines = new TimestampedLog(current.position);
    const frames = new FrameReader(markerToken(id));
    const query = { sinceTime: lines.since, follow: follow && !isOver(pod), signal };
    const from = JSON.stringify(current.position);
    let bundle: { digest: string; base64: string } | undefined;
    try {
      for await (const chunk of access.logOf(pod, query, QUIET_MS)) {
        for (const part of frames.read(lines.read(chunk))) {
          const [mark, ...words] = 'mark' in part ? part.mark : [];
          const exit = mark === 'end' ? parsePodExit(Buffer.from(words.join(' '), 'latin1').toString()) : undefined;
          if (exit) return this.finishPod(exit, bundle);
          if (mark === 'start') Object.assign(current, { sawStart: true, lines: 0 });
          if (mark === 'outputs') bundle = { digest: words[0] ?? '', base64: '' };
          if (!('data' in part)) continue;
          if (!bundle) this.append(current, part.data);
          else if (bundle.base64.length < MOST_BUNDLE_CHARACTERS) bundle.base64 += part.data.toString('latin1');
        }
        Object.assign(current, { position: lines.position, mayHaveGap: current.mayHaveGap || lines.missedOverlap });
        if (!bundle && !frames.isMidMark) this.markResumable();
        onGrowth?.();
      }
    } catch (error) {
      // 400 is a container that is not there yet, or no longer; 404 is a pod that the next list will lack.
      const isGone = hasStatus(error, 400) && isOver(pod);
      if (hasStatus(error, 404) || (!isGone && hasStatus(error, 400)) || (error instanceof Silence && query.follow))
        return false;
      if (!isGone) throw error;
      lines.complaint = (error as Error).message;
    }
    if (!isOver(pod)) return false;
    if (lines.complaint && !/unable to retrieve container logs|is terminated|not available/.test(lines.complaint)) {
      throw new SortieError('unreachable', `${access.cluster} cannot give the log: ${lines.complaint}`);
    }
    // A gateway may end a reply early, and in good order. This pod's log is known to end with its exit record.
    if (!lines.complaint && exitOf(pod) && JSON.stringify(current.position) !== from)
      throw new SortieError('unreachable', `${access.cluster} gave only a part of the log.`);
    if (lines.complaint) this.say(`the node no longer has this pod's log. ${KEEP_IT}`);
    else if (current.mayHaveGap || (current.position && !current.sawStart && current.lines > 1000))
      this.say(`log rotation may have taken lines. ${KEEP_IT}`);
    return this.finishPod(undefined);
  }

  private append(current: NonNullable<Cursor['current']>, data: Buffer): void {
    this.log.write(data);
    for (let at = data.indexOf(0x0a); at >= 0; at = data.indexOf(0x0a, at + 1)) current.lines++;
  }

  private finishPod(exit: PodExit | undefined, bundle?: { digest: string; base64: string }): true {
    const { cursor } = this;
    const { uid = '', lines = 0 } = cursor.current ?? {};
    if (exit && lines < exit.logLines)
      this.say(`log rotation on the node took ${countOf(exit.logLines - lines, 'line')} of this log. ${KEEP_IT}`);
    const content = bundle && Buffer.from(bundle.base64, 'base64');
    const isWhole = content && createHash('sha256').update(content).digest('hex') === bundle.digest;
    this.request.mirror.saveOutputs(isWhole ? content : undefined);
    Object.assign(cursor, { finished: [...cursor.finished, uid], current: undefined, last: exit && { uid, exit } });
    this.savedAt = 0;
    this.markResumable();
    this.request.onGrowth?.();
    return true;
  }

  private say(text: string): void {
    this.log.write(Buffer.from(`${this.cursor.endsMidLine ? '\n' : ''}sortie: ${text}\n`));
  }

  private markResumable(): void {
    this.resumable = structuredClone(this.cursor);
    if (Date.now() - this.savedAt < SAVE_EVERY_MS) return;
    this.request.mirror.saveCursor(this.resumable);
    this.savedAt = Date.now();
  }
}
