import { Readable } from 'node:stream';
import { formatOption } from '../../config/sbatch/options.ts';
import { EXIT } from '../../model/status.ts';
import { quoteAll } from '../../text/shell-words.ts';
import type { Outcome } from '../front-end.ts';
import { type Entry, flagsOf, settled } from './job-table.ts';
import { runInHome } from './login-shell.ts';
import type { Project } from './project.ts';

/** sbatch's `--test-only`: tells when each place would start the job. It succeeds if any would take it. */
export async function testOnly(project: Project, entries: Entry[], mayPrompt: boolean): Promise<Outcome> {
  const answers = await project.onEach(entries, async (asked) => {
    const entry = await settled(project, asked);
    const said = [];
    for (const place of entry.places) {
      const line = quoteAll(['sbatch', '--test-only', ...flagsOf(entry, place).map(formatOption)]);
      const stdin = Readable.from([entry.script.text]);
      const { code, stderr } = await runInHome(project, entry.cluster.name, line, { stdin, mayPrompt });
      project.screen.say(`${place.name}: ${stderr.trim()}`);
      said.push({ place: place.name, ok: code === 0, text: stderr.trim() });
    }
    return said;
  });
  return { exitCode: answers.flat().some(({ ok }) => ok) ? 0 : EXIT.failure, value: answers.flat() };
}
