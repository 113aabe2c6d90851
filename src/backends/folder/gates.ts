import type { Gate } from '../../model/race.ts';
import type { Run } from '../../model/run.ts';
import claim from '../../runner/claim.sh?raw';
import { quote } from '../../text/shell-words.ts';
import { ask, compact, sectionNamed } from '../../transport/shell.ts';
import { PAST_THE_LOG } from '../backend.ts';
import type { Gates } from '../gates.ts';
import openGate from './open-gate.sh?raw';
import { parseReports, type Report, reportScript } from './reports.ts';
import { type Root, rootScript } from './root.ts';
import { watchFolder } from './watch.ts';

/** A folder's gate serves all of a job's attempts. */
const ONLY_INSTANCE = 'folder';

/** A gate is a file in the entrant's folder. */
export class FolderGates implements Gates {
  protected readonly root: Root;

  constructor(root: Root) {
    this.root = root;
  }

  async *watch(job: Run, signal: AbortSignal): AsyncGenerator<Gate, void> {
    for await (const event of watchFolder(this.root, job, PAST_THE_LOG, signal))
      if ('report' in event) yield gateOf(event.report);
  }

  look(job: Run, signal?: AbortSignal): Promise<Gate> {
    return this.reportAfter('', job, signal);
  }

  open(job: Run, _instance: string, signal?: AbortSignal): Promise<Gate> {
    return this.reportAfter(compact(claim) + compact(openGate), job, signal);
  }

  async keepOpen(): Promise<boolean> {
    return true;
  }

  async discard(job: Run): Promise<void> {
    const script = `${rootScript(this.root, job, {})}need_root\nrm -rf "$root/jobs/"${quote(job.id)}\n`;
    await ask(await this.root.shell(), { script });
  }

  private async reportAfter(steps: string, job: Run, signal: AbortSignal | undefined): Promise<Gate> {
    const script = `${rootScript(this.root, job, { id: job.id })}need_root\n${steps}${reportScript(this.root, [job])}`;
    const reply = await ask(await this.root.shell(), { script, signal });
    return gateOf(parseReports(reply).get(job.id) as Report);
  }
}

/** On a disk that compute nodes share, an entrant can take a race's claim by itself. */
export class SharedDiskGates extends FolderGates {
  async claim(home: Run | undefined, name: string, candidate: string, signal?: AbortSignal): Promise<string> {
    const script = [
      rootScript(this.root, home, { name, candidate }),
      compact(claim),
      // A root that has gone may have had the claim in it.
      home?.placement ? 'need_root\n' : 'create_root\n',
      'claim "$root/claims/$name" "$candidate" || cannot_write\nmark owner "$owner"\n',
    ].join('');
    return String(sectionNamed(await ask(await this.root.shell(), { script, signal }), 'owner')?.words[0]);
  }
}

function gateOf({ started, exit, waiting }: Report): Gate {
  const at = started ? 'passed' : exit?.cause === 'gate' ? 'expired' : waiting ? 'waiting' : 'away';
  return { at, instance: ONLY_INSTANCE };
}
