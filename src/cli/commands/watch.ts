import { isKind } from '../../errors.ts';
import { events, type Job } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { oneLine } from '../../text/layout.ts';
import { jobTable } from '../render.ts';
import { newsLine } from '../render-why.ts';
import type { Session } from '../session.ts';
import type { Terminal } from '../terminal.ts';

const NO_JOBS = 'No jobs yet.';

type Show = (jobs: Job[], notes: string[]) => Promise<void> | void;

/** `ls --watch`, until Ctrl-C. Under `--json` it shows the same on stderr, and then prints the last list. */
export async function watchCommand({ terminal, options }: Session, all: boolean): Promise<number> {
  const stream = terminal.json ? 'stderr' : 'stdout';
  const show = terminal.canRedraw(stream) ? liveTable(terminal, stream) : changeLog(terminal);
  let jobs: Job[] | undefined;
  try {
    const notes: string[] = [];
    for await (const event of events({ ...options, all, onNote: (note) => void notes.push(note) })) {
      if (event.type !== 'synced') continue;
      jobs = event.jobs;
      await show(jobs, notes.splice(0));
    }
    return 0;
  } catch (error) {
    terminal.keepLive();
    if (!jobs || !isKind(error, 'interrupted')) throw error;
    terminal.result(jobs, () => '');
    return EXIT.interrupted;
  }
}

/** The screen cuts off the end, so remarks and unfinished jobs come first, and the newest before the older. */
function liveTable(terminal: Terminal, stream: 'stdout' | 'stderr'): Show {
  const colors = stream === 'stdout' ? terminal.out : terminal.err;
  return (jobs, notes) => {
    const ordered = jobs.toReversed().sort((a, b) => Number(a.exitCode !== null) - Number(b.exitCode !== null));
    const stale = new Set(jobs.flatMap(({ staleBecause }) => (staleBecause ? `Stale: ${staleBecause}` : [])));
    const remarks = [...stale, ...notes].map((remark) => `${colors.yellow(oneLine(remark))}\n`).join('');
    terminal.live(stream, remarks + (jobs.length ? jobTable(ordered, colors) : NO_JOBS));
  };
}

/** The table once, and then a line for each job that has changed. */
function changeLog(terminal: Terminal): Show {
  const told = new Set<string>();
  let last: Map<string, string> | undefined;
  return async (jobs, notes) => {
    const changed = jobs.filter((job) => last?.get(job.id) !== newsLine(job));
    const time = new Date().toLocaleString('sv');
    const lines = changed.filter((job) => last || job.stale).map((job) => `${time} ${newsLine(job)}\n`);
    const text =
      (last || !jobs.length ? '' : jobTable(jobs, terminal.json ? terminal.err : terminal.out)) + lines.join('');
    if (text) await terminal.log(Buffer.from(text));
    if (!last && !jobs.length) terminal.say(NO_JOBS);
    for (const note of notes.filter((each) => !told.has(each))) {
      told.add(note);
      terminal.say(note, terminal.err.yellow);
    }
    last = new Map(jobs.map((job) => [job.id, newsLine(job)]));
  };
}
