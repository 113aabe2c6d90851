import { join } from 'node:path';
import { QUIET_SECONDS } from '../../backends/outputs/listing.ts';
import { type Staged, stageBatch, stageLinks, type Verdict } from '../../backends/transfer/batch.ts';
import { type Entry, hasTimeOf } from '../../backends/transfer/entries.ts';
import { bytesOf, type End, type Listing, listPaths, slices } from '../../backends/transfer/reading.ts';
import { stageFile, stageNameOf } from '../../backends/transfer/single.ts';
import { type Item, place, type Stage, type Target } from '../../backends/transfer/target.ts';
import { sleep } from '../../system/time.ts';
import { flush } from '../results/flush.ts';
import type { Journal } from './journal.ts';
import { inLanes } from './lanes.ts';
import type { Rules } from './rules.ts';
import { notCopied } from './survey.ts';
import { verdictOn } from './verdict.ts';

const MIB = 1024 ** 2;
/** Larger files go alone, and can be resumed. */
export const SMALL_BYTES = 16 * MIB;
/** A batch is what a lost connection costs. */
const BATCH_BYTES = 128 * MIB;
const BATCH_FILES = 5000;
/** So many files share one `cat` in the first round. In later ones each has its own. */
const TOGETHER = 50;
const ROUNDS = 4;

export interface Route {
  source: End;
  target: Target;
  there: Listing;
  /** Whether the target is on this machine. */
  isHere: boolean;
  journal: Journal;
  rules: Rules;
  /** How many bytes each stage has from an earlier transfer. */
  present: Map<string, number>;
  onProgress(bytes: number, total: number): void;
  /** Fires the signal of both ends. */
  stop(): void;
}

/** An item that did not arrive in this round. One that is `inUse` is listed anew first. */
interface Retry {
  item: Item;
  way: 'batch' | 'alone' | 'inUse';
  why: string;
}

const WHY: Record<Exclude<Verdict, 'verified'>, string> = {
  damaged: 'it was damaged on the way',
  changed: 'it changed while it was being read',
  missing: 'it is no longer there',
  unreadable: 'its mode does not let you read it',
};

/** Sends items, verifies them and puts them in place. What fails is tried again in the next round, with more care. */
export class Delivery {
  readonly arrived: Item[] = [];
  readonly setAside: { path: string; as: string }[] = [];
  readonly problems: string[] = [];
  private retries: Retry[] = [];
  private total = 0;
  private done = 0;

  constructor(private readonly route: Route) {}

  async run(items: Item[]): Promise<void> {
    this.total = bytesOf(items);
    this.retries = items.map((item) => ({ item, way: item.bytes > SMALL_BYTES ? 'alone' : 'batch', why: '' }));
    for (let round = 0; round < ROUNDS && this.retries.length; round++) {
      const due = await this.settled(this.retries.splice(0));
      const batched = due.flatMap(({ item, way }) => (way === 'batch' ? item : []));
      const links = batched.filter(({ kind }) => kind === 'link');
      const { source, target, stop } = this.route;
      const steps = [...batchesOf(batched.filter(({ kind }) => kind === 'file'))].map(
        (some) => async () => this.settle(await stageBatch(source, target, some, round ? 1 : TOGETHER, this.count)),
      );
      await inLanes(steps, [source, target], stop);
      for (const { item, way } of due) if (way !== 'batch') await this.sendAlone(item, way === 'inUse');
      // Last, so that a link such as `latest` never leads to what has yet to come.
      for (const some of slices(links, BATCH_FILES)) await this.settle(await stageLinks(source, target, some));
    }
    for (const { item, why } of this.retries) this.problems.push(notCopied(item.path, why));
    this.route.onProgress(this.total, this.total);
  }

  /** A file is taken only if it is still as listed, so after this pause it has been quiet. */
  private async settled(retries: Retry[]): Promise<Retry[]> {
    const { source, rules } = this.route;
    if (!rules.toleratesWriters) return retries;
    const inUse = retries.flatMap(({ item, way }) => (way === 'inUse' ? item.path : []));
    const now = inUse.length ? (await listPaths(source, inUse)).entries : new Map<string, Entry>();
    const due = retries.map((retry): Retry => {
      const entry = now.get(retry.item.path);
      return entry?.kind === 'file' ? { ...retry, item: { ...retry.item, ...entry, mode: retry.item.mode } } : retry;
    });
    if (due.some(({ item }) => Math.abs(item.ageSeconds) <= QUIET_SECONDS))
      await sleep(QUIET_SECONDS * 1000, source.signal);
    return due;
  }

  private async settle({ stage, verdicts }: Staged): Promise<void> {
    await this.place(
      stage,
      [...verdicts].flatMap(([item, verdict]) => (verdict === 'verified' ? item : [])),
    );
    for (const [item, verdict] of verdicts) if (verdict !== 'verified') this.fail(item, verdict, 'batch');
  }

  private async sendAlone(item: Item, mayGrow: boolean): Promise<void> {
    const { source, target, there, present, rules } = this.route;
    const name = stageNameOf(item);
    const copyBytes = there.entries.get(item.to)?.bytes ?? 0;
    const watches = Boolean(rules.toleratesWriters);
    const how = { present: present.get(name) ?? 0, watches, mayGrow, copyBytes, onBytes: this.count };
    // A second try starts from nothing, in case the fault is in the part that was there.
    present.delete(name);
    const sent = await stageFile(source, target, item, how);
    const verdict = verdictOn(item, sent, mayGrow, copyBytes);
    if (verdict === 'verified') {
      // Before it takes the place of a good copy.
      await this.flush([{ path: join(target.waiting, name, sent.stage.paths.get(item) as string) }]);
      return this.place(sent.stage, [item]);
    }
    this.fail(item, verdict, 'alone');
    await this.place(sent.stage, []);
  }

  private async place(stage: Stage, items: Item[]): Promise<void> {
    const { target, journal } = this.route;
    const { copies, setAside, blocked } = await place(target, stage, items);
    for (const [item, why] of blocked) this.problems.push(notCopied(item.path, why));
    for (const [{ to }, as] of setAside) this.setAside.push({ path: to, as });
    await this.flush([...copies.keys()].map(({ to, kind }) => ({ path: to, isLink: kind === 'link' })));
    for (const [item, copy] of copies) {
      this.arrived.push(item);
      if (copy?.bytes === item.bytes && hasTimeOf(copy, item)) journal.note(item, copy);
    }
    await journal.save();
  }

  /** This machine may lose power, and its journal must not then vouch for files that its disk never got. */
  private async flush(entries: { path: string; isLink?: boolean }[]): Promise<void> {
    const { target, isHere } = this.route;
    if (isHere)
      await flush(
        target.path,
        entries.map((entry) => ({ ...entry, path: join(target.path, entry.path) })),
      );
  }

  private fail(item: Item, verdict: keyof typeof WHY, way: Retry['way']): void {
    const { rules, there } = this.route;
    const kept = there.entries.has(item.to) ? ', and the earlier copy is left as it is' : '';
    if (verdict === 'damaged') this.retries.push({ item, way, why: WHY.damaged });
    else if (verdict === 'changed' && item.kind === 'file' && rules.toleratesWriters)
      this.retries.push({ item, way: 'inUse', why: `it is being written just now${kept}` });
    else this.problems.push(notCopied(item.path, WHY[verdict]));
    this.done = Math.max(0, this.done - bytesOf([item]));
  }

  private readonly count = (bytes: number): void => {
    this.done += bytes;
    this.route.onProgress(Math.min(this.done, this.total), this.total);
  };
}

function* batchesOf(items: Item[]): Generator<Item[]> {
  let [start, bytes] = [0, 0];
  for (const [at, item] of items.entries()) {
    bytes += item.bytes;
    if (bytes < BATCH_BYTES && at + 1 - start < BATCH_FILES && at + 1 < items.length) continue;
    yield items.slice(start, at + 1);
    [start, bytes] = [at + 1, 0];
  }
}
