import { shortHash } from '../../model/id.ts';
import { compact, type Section, sectionNamed } from '../../transport/shell.ts';
import read from '../outputs/read.sh?raw';
import { type Entry, entriesIn } from './entries.ts';
import { pipe, Short } from './pipe.ts';
import { callAt, type End, pathWords } from './reading.ts';
import send from './send.sh?raw';
import { callInStage, type Item, type Stage, stageFor, type Target, timeWords } from './target.ts';

export interface Sending {
  /** How much of it the stage has from an earlier try. */
  present: number;
  /** Look for a program that has the file open for writing. */
  watches: boolean;
  /** Send only as much as was listed, and tell what shows whether that is the start of a log. */
  mayGrow: boolean;
  /** The size of the target's present file of that name. */
  copyBytes: number;
  onBytes(bytes: number): void;
}

export interface StagedFile {
  stage: Stage;
  trouble?: 'missing' | 'unreadable';
  /** Whether both ends came to the same digest. */
  matches: boolean;
  /** The source's file after it was read. */
  now: Entry | undefined;
  isOpen: boolean;
  /** Whether it starts with all of the target's present file; and its first bytes. */
  extendsCopy: boolean;
  start: string;
}

/** `dd` finds the place to go on at in blocks of this size. */
const BLOCK_BYTES = 1024 ** 2;
const START_BYTES = 4096;

/** One version of one file has one stage, so a later transfer finds what this one left. */
export function stageNameOf({ to, stamp }: Item): string {
  return shortHash(to, stamp);
}

/** Sends one file, which both ends hash while it travels. */
export async function stageFile(source: End, target: Target, item: Item, how: Sending): Promise<StagedFile> {
  const { present, watches, mayGrow, copyBytes, onBytes } = how;
  const stage = stageFor(stageNameOf(item), [item]);
  const offset = mayGrow || present > item.bytes ? 0 : present - (present % BLOCK_BYTES);
  const [path, staged] = [pathWords([item.path]), pathWords([...stage.paths.values()])];
  const sending = [
    `${compact(send)}enter_base`,
    mayGrow ? `send_start ${path} ${item.bytes}` : `send_file ${path} ${offset}`,
    watches ? `${compact(read)}tell_of_writer ${path}` : '',
  ];
  const receiving = [
    `receive_file ${staged} ${offset}`,
    `chmod ${item.mode.toString(8)} ${staged} 2>/dev/null\nset_time ${staged} ${timeWords(item)}`,
    watches && copyBytes ? `tell_if_extends ${staged} ${pathWords([item.to])} ${copyBytes}` : '',
    watches ? `mark start\nhead -c ${START_BYTES} ${staged}` : '',
    `describe ${staged}`,
  ];
  const inputBytes = item.bytes - offset;
  onBytes(offset);
  const [sent, received] = await pipe({
    source,
    target,
    send: callAt(source, sending.join('\n'), item.bytes),
    receive: { ...callInStage(target, stage, receiving.join('\n'), item.bytes), inputBytes },
    async *frame(content) {
      let left = inputBytes;
      for await (const data of content.take(left)) {
        yield data;
        left -= data.length;
        onBytes(data.length);
      }
      if (left) throw new Short();
    },
  });
  const digest = digestIn(sent);
  const [stored] = entriesIn(received).values();
  return {
    stage,
    trouble: (['missing', 'unreadable'] as const).find((name) => sectionNamed(sent, name)),
    matches: digest !== undefined && digest === digestIn(received) && stored?.bytes === item.bytes,
    now: entriesIn(sent).get(item.path),
    isOpen: Boolean(sectionNamed(sent, 'open')),
    extendsCopy: Boolean(sectionNamed(received, 'extends')),
    start: sectionNamed(received, 'start')?.text ?? '',
  };
}

function digestIn(reply: Section[]): string | undefined {
  return sectionNamed(reply, 'digest')?.words[0]?.match(/^[0-9a-f]{64}$/)?.[0];
}
