import { posix } from 'node:path';
import { assignments, quoteAll } from '../../text/shell-words.ts';
import { ask, compact, type Section } from '../../transport/shell.ts';
import type { OutputFile } from '../backend.ts';
import { SLOWEST_DIGEST_BYTES_PER_MS } from '../outputs/over-shell.ts';
import { LIST_PATIENCE_MS } from '../outputs/survey.ts';
import type { Place } from '../place.ts';
import functions from './staging.sh?raw';

/** A smaller file is sent sooner than it is looked for. */
const LEAST_SEED_BYTES = 1024 ** 2;

/** The folder in a root that holds what is staged for one job. Paths are relative to it. */
export class StagingFolder {
  constructor(
    private readonly root: Place,
    private readonly id: string,
    private readonly signal: AbortSignal | undefined,
  ) {}

  placeOf(path: string): Place {
    return { ...this.root, path: posix.join(this.root.path, 'staged', this.id, path) };
  }

  /** Makes the folder, out of one of these other jobs' if it can. */
  async open(unusedBy: string[]): Promise<void> {
    await this.run([['enter']], `take_over ${quoteAll(unusedBy)}\n`);
  }

  /** Which of these are there already; and whether the root itself has the job folder `name`. */
  async probe(paths: string[], name: string): Promise<{ present: Set<string>; sharesDisk: boolean }> {
    const tests = `for path in ${quoteAll(paths)}; do [ ! -e "$path" ] || mark present "$path"; done
[ ! -d "$root/jobs/"${quoteAll([name])}/work ] || mark shared\n`;
    const reply = await this.run([['enter'], ['eval', tests]]);
    return {
      present: new Set(reply.flatMap(({ words }) => words[0] ?? [])),
      sharesDisk: reply.some((section) => section.name === 'shared'),
    };
  }

  /** Each target is relative to the root's `jobs`. */
  async link(links: [path: string, target: string][]): Promise<void> {
    const up = (path: string): string => '../'.repeat(path.split('/').length + 1);
    await this.run([['enter'], ...links.map(([path, target]) => ['link_to', `${up(path)}jobs/${target}`, path])]);
  }

  async makeFolders(paths: string[]): Promise<void> {
    if (paths.length) await this.run([['enter'], ...paths.map((path) => ['mkdir', '-p', `./${path}`])], 'set -e\n');
  }

  /** Notes how many files a slot has, or each of its tasks, so that the runner can tell if a purge has taken any. */
  async count(slot: string, isPerTask: boolean | undefined): Promise<void> {
    await this.run([['enter'], ['note_counts', slot, isPerTask ? 'tasks' : '']]);
  }

  /** Moves folders out of `incoming`, which then goes. One that is wanted in several places is copied. */
  async putInPlace(incoming: string, moves: [from: string, path: string][]): Promise<void> {
    const last = new Map(moves);
    const steps = moves.map(([from, path]) => [
      ...['put_in_place', `${incoming}/${from}`, path],
      last.get(from) === path ? '' : 'keeps',
    ]);
    await this.run([['enter'], ...steps, ['rm', '-rf', incoming]]);
  }

  /** Copies those of these files into `slot` that one of `donors`, which are folders of the root, seems to have. */
  async seed(slot: string, files: OutputFile[], donors: string[]): Promise<void> {
    const large = files.filter(({ bytes, isLink }) => !isLink && bytes >= LEAST_SEED_BYTES);
    if (!large.length || !donors.length) return;
    const steps = large.map(({ path, bytes, modifiedSeconds }) => ['seed', slot, path, `${bytes} ${modifiedSeconds}`]);
    const mostBytes = large.reduce((most, { bytes }) => Math.max(most, bytes), 0);
    await this.run([['enter'], ...steps], assignments({ donors: quoteAll(donors) }), mostBytes);
  }

  private run(commands: string[][], before = '', mostBytes = 0): Promise<Section[]> {
    const steps = commands.map((words) => `${quoteAll(words)}\n`).join('');
    const script = assignments({ root: this.root.path, id: this.id }) + compact(functions) + before + steps;
    const patienceMs = LIST_PATIENCE_MS + Math.round(mostBytes / SLOWEST_DIGEST_BYTES_PER_MS);
    return ask(this.root.shell, { script, patienceMs, signal: this.signal });
  }
}
