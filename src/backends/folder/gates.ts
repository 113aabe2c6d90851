import type { Gate } from '../../model/race.ts';
import type { Run } from '../../model/run.ts';
import claim from '../../runner/claim.sh?raw';
import { quote } from '../../text/shell-words.ts';
import { compact, sectionNamed } from '../../transport/shell.ts';
import { PAST_THE_LOG } from '../backend.ts';
import type { Gates } from '../gates.ts';
import { writeEndNote } from './end-note.ts';
import { folderLegs } from './legs.ts';
import openGate from './open-gate.sh?raw';
import { parseReports, type Report, reportScript } from './reports.ts';
import { askRoot, type Root, rootScript } from './root.ts';
import { watchFolder } from './watch.ts';

/** A folder's gate serves all of a job's attempts. */
const ONLY_INSTANCE = 'folder';

/** A gate is a file in the entrant's folder. */
export function folderGates(root: Root): Gates {
  const reportAfter = async (steps: string, job: Run, signal: AbortSignal | undefined): Promise<Gate> => {
    const script = `${rootScript(root, job, { id: job.id })}need_root\n${steps}${reportScript(root, [job])}`;
    return gateOf(parseReports(await askRoot(root, script, signal)).get(job.id) as Report);
  };
  return {
    async *watch(job, signal) {
      for await (const event of watchFolder(root, job, PAST_THE_LOG, signal))
        if ('report' in event) yield gateOf(event.report);
    },
    look: (job, signal) => reportAfter('', job, signal),
    open: (job, _instance, signal) => reportAfter(compact(claim) + compact(openGate), job, signal),
    keepOpen: async () => true,
    async discard(job) {
      await askRoot(
        root,
        `${rootScript(root, job, {})}need_root\n${writeEndNote(job)}rm -rf "$root/jobs/"${quote(job.id)}\n`,
      );
    },
  };
}

/** On a disk that compute nodes share, an entrant can take a race's claim by itself. */
export function sharedDiskGates(root: Root): Gates {
  return {
    ...folderGates(root),
    legs: folderLegs(async () => root),
    async claim(home, name, candidate, signal) {
      const script = [
        rootScript(root, home, { name, candidate }),
        compact(claim),
        // A root that has gone may have had the claim in it.
        home?.placement ? 'need_root\n' : 'create_root\n',
        'claim "$root/claims/$name" "$candidate" || cannot_write\nmark owner "$owner"\n',
      ].join('');
      return String(sectionNamed(await askRoot(root, script, signal), 'owner')?.words[0]);
    },
  };
}

function gateOf({ started, exit, waiting, isCancelled }: Report): Gate {
  const at = started ? 'passed' : exit?.cause === 'gate' ? 'expired' : waiting ? 'waiting' : 'away';
  return { at, instance: ONLY_INSTANCE, isCancelled };
}
