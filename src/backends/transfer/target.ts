import { posix } from 'node:path';
import { groupBy } from '../../text/groups.ts';
import { assignments, quote, quoteAll } from '../../text/shell-words.ts';
import { ask, type Call, compact, sectionNamed } from '../../transport/shell.ts';
import { PARTIAL_FOLDER } from '../outputs/tree.ts';
import { type Entry, entriesIn } from './entries.ts';
import { callAt, type End, pathWords, slices } from './reading.ts';
import receive from './receive.sh?raw';

export interface Target extends End {
  /** The folder in which this source's files wait until they are verified. */
  waiting: string;
}

/** A source's entry on its way. Its `mode` is the one that it is to get. */
export interface Item extends Entry {
  /** Its path in the target. */
  to: string;
  /** What becomes of a file that has its name. */
  inTheWay: 'replace' | 'keep' | 'stop';
}

/** Items that wait together. Each folder's lie side by side, so that one `mv` places them. */
export interface Stage {
  name: string;
  paths: Map<Item, string>;
}

export interface Placed {
  /** The items that are now in place, as the target shows them. */
  copies: Map<Item, Entry | undefined>;
  /** The new names of the files that were in the way. */
  setAside: Map<Item, string>;
  blocked: Map<Item, string>;
}

const NAMES_IN_A_MOVE = 200;

export function waitingFolder(name: string): string {
  return `${PARTIAL_FOLDER}/${name}`;
}

export function stageFor(name: string, items: Item[]): Stage {
  const folders = [...groupBy(items, ({ to }) => posix.dirname(to)).values()];
  const paths = folders.flatMap((own, at) => own.map((item) => [item, `${at}/${posix.basename(item.to)}`] as const));
  return { name, paths: new Map(paths) };
}

/** A call that starts in the stage's own folder. */
export function callInStage(target: Target, { name, paths }: Stage, script: string, bytes = 0): Call {
  const folders = new Set([...paths.values()].map((path) => posix.dirname(path)));
  return callAtTarget(target, `enter_base\nbase=$PWD\nopen_stage ${name} ${[...folders].join(' ')}\n${script}`, bytes);
}

export function timeWords({ modifiedSeconds, nanoseconds }: Entry): string {
  return `${new Date(modifiedSeconds * 1000).toISOString().slice(0, 19)} ${nanoseconds}`;
}

export interface Preparation {
  /** For the target itself, if it has to be made. */
  mode: number;
  remove: string[];
  /** Parents first. */
  folders: Item[];
  /** The stages to go on with. */
  resumable: string[];
}

export interface Prepared {
  /** How many bytes each of the resumable stages has. */
  present: Map<string, number>;
  /** The folders that have something in their way. */
  unmade: Item[];
  /** Whether the target is on this machine. */
  isHere: boolean;
}

export async function prepare(target: Target, { mode, remove, folders, resumable }: Preparation): Promise<Prepared> {
  const script = [
    `make_base ${mode.toString(8)}`,
    `said=$(each 'rm -rf' ${pathWords(remove)} 2>&1) || cannot_store "$said"`,
    `start_listing\nkeep_waiting ${resumable.join(' ')}`,
    ...folders.map(({ to, mode }, number) => `make_folder ${pathWords([to])} ${mode.toString(8)} ${number}`),
  ];
  const reply = await ask(target.shell, callAtTarget(target, script.join('\n')));
  return {
    present: new Map([...entriesIn(reply).values()].map(({ path, bytes }) => [path.split('/')[2] ?? '', bytes])),
    unmade: reply.flatMap(({ name, words }) => (name === 'blocked' && folders[Number(words[0])]) || []),
    isHere: sectionNamed(reply, 'listing')?.words[1] === 'yes',
  };
}

/** Gives these verified items their names, and removes the stage. */
export async function place(target: Target, stage: Stage, items: Item[]): Promise<Placed> {
  const folder = `${target.waiting}/${stage.name}`;
  const numbered = items.map((item, number) => ({
    item,
    word: `${number}/${item.inTheWay[0]}/${posix.basename(item.to)}`,
  }));
  const moves = [...groupBy(numbered, ({ item }) => posix.dirname(item.to))].flatMap(([to, own]) => {
    const from = posix.dirname(stage.paths.get(own[0]?.item as Item) as string);
    const start = `place ${pathWords([`${folder}/${from}`, to])}`;
    return [...slices(own, NAMES_IN_A_MOVE)].map((some) => `${start} ${quoteAll(some.map(({ word }) => word))}\n`);
  });
  const script = `enter_base\n${moves.join('')}describe ${pathWords(items.map(({ to }) => to))}\nrm -rf ${folder}`;
  const reply = await ask(target.shell, callAtTarget(target, script));
  const found = entriesIn(reply);
  const placed: Placed = { copies: new Map(), setAside: new Map(), blocked: new Map() };
  for (const { name, words, text } of reply) {
    const item = items[Number(words[0])];
    if (item && name === 'aside') placed.setAside.set(item, item.to + words[1]);
    if (item && name === 'blocked') placed.blocked.set(item, whyBlocked(words[1], text));
  }
  for (const item of items) if (!placed.blocked.has(item)) placed.copies.set(item, found.get(item.to));
  return placed;
}

export interface Finish {
  /** Files and folders that get the item's time, and if `withMode` its mode. */
  adjust: { item: Item; withMode: boolean }[];
  /** What to remove of `PARTIAL_FOLDER`, which goes once it is empty. */
  tidy: string;
}

/** Gives the adjusted files as they are now. */
export async function finish(target: Target, { adjust, tidy }: Finish): Promise<Map<string, Entry>> {
  const files = adjust.flatMap(({ item }) => (item.kind === 'file' ? item.to : []));
  const script = [
    `enter_base\n[ -L "$partial" ] || { rm -rf ${quote(tidy)}; rmdir "$partial"; } 2>/dev/null`,
    ...adjust.map(
      ({ item, withMode }) =>
        `adjust ${pathWords([item.to])} ${withMode ? item.mode.toString(8) : "''"} ${timeWords(item)}`,
    ),
    `describe ${pathWords(files)}`,
  ];
  return entriesIn(await ask(target.shell, callAtTarget(target, script.join('\n'))));
}

function callAtTarget(target: Target, script: string, bytes = 0): Call {
  const settings = assignments({ partial: PARTIAL_FOLDER, waiting: target.waiting });
  return callAt(target, settings + compact(receive) + script, bytes);
}

function whyBlocked(code: string | undefined, obstacle: string): string {
  if (code === 'folder') return 'the target has a folder of that name';
  if (code === 'case') return 'the target does not tell its name from one that differs only in case';
  return `${obstacle} is a link or a file in the target, and nothing is written through one`;
}
