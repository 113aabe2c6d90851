import { Readable } from 'node:stream';
import { sbatch } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { quoteAll } from '../../text/shell-words.ts';
import type { Outcome } from '../front-end.ts';
import { type Entry, flagsOf, settled } from './job-table.ts';
import { runInHome } from './login-shell.ts';
import type { Project } from './project.ts';

/** sbatch's `--test-only`: tells when each target would start the job. It succeeds if any would take it. */
export async function testOnly(project: Project, entries: Entry[], mayPrompt: boolean): Promise<Outcome> {
  const answers = await project.onEach(entries, async (asked) => {
    const entry = await settled(project, asked);
    const said = [];
    for (const target of entry.targets) {
      const line = quoteAll(['sbatch', '--test-only', ...flagsOf(entry, target).map(sbatch.formatOption)]);
      const stdin = Readable.from([entry.script.text]);
      const { code, stderr } = await runInHome(project, entry.cluster.name, line, { stdin, mayPrompt });
      project.screen.say(`${target.name}: ${stderr.trim()}`);
      said.push({ place: target.name, ok: code === 0, text: stderr.trim() });
    }
    return said;
  });
  return { exitCode: answers.flat().some(({ ok }) => ok) ? 0 : EXIT.failure, value: answers.flat() };
}
