import { SortieError, usageError } from '../../../../errors.ts';
import type { SlurmCluster } from '../../../../model/cluster.ts';
import { type LoadPlan, workloadIn } from '../../../../model/load-plan.ts';
import { nodeCount } from '../../../../model/ranks.ts';
import { sleep } from '../../../../system/time.ts';
import { quote, quoteAll } from '../../../../text/shell-words.ts';
import { ask, compact, type Section, sectionNamed } from '../../../../transport/shell.ts';
import { Unconfirmed } from '../../../backend.ts';
import { askRoot, expandedAssignment, type Root, rootScript } from '../../../folder/root.ts';
import { type Acceptance, type LoadDriver, type Spectator, Throttled } from '../../../load/driver.ts';
import { untilNoneIsLeft } from '../../../load/dwindle.ts';
import { AT_A_LIMIT, REPLY_LOST } from '../answers.ts';
import { FIND_SLURM } from '../commands.ts';
import { planSbatch, sendFunction } from '../plan.ts';
import { SbatchChannel } from './channel.ts';
import functions from './load.sh?raw';
import { STAGE_FIELDS, stagesInQueue } from './stages.ts';

/** Slurm takes long over thousands of cancels, and says nothing meanwhile. */
const CLEAN_PATIENCE_MS = 600_000;

/** Sleepers go straight to sbatch, over one channel, and have no folder. */
export class SlurmLoad implements LoadDriver {
  /** Each is a process on the login node. */
  readonly mostAtOnce = 128;
  private readonly preamble: string;
  private channel: SbatchChannel | undefined;

  constructor(
    private readonly cluster: SlurmCluster,
    private readonly root: Root,
    private readonly plan: LoadPlan,
    seconds: number,
  ) {
    const { options, overruled } = planSbatch(cluster, { ...plan.job, spec: { ...plan.job.spec, image: undefined } });
    if (options.some((word) => word.startsWith('--clusters')))
      throw usageError("A load test goes to the login node's own Slurm cluster.", 'Leave out --clusters.');
    const line = `${nodeCount(plan.job.spec) > 1 ? 'srun ' : ''}sleep ${seconds}`;
    const words = [
      '--parsable --job-name="$name" --chdir=/ --output=/dev/null',
      quoteAll(options),
      `--wrap ${quote(line)}`,
    ];
    this.preamble = [
      rootScript(root, undefined, { id: plan.id, reply_lost: REPLY_LOST.source }),
      `open_root\ndir=$root/load/$id\n${FIND_SLURM}${expandedAssignment('submit_dir', cluster.submitDir)}`,
      sendFunction({ overruled: [...overruled, 'SBATCH_CLUSTERS', 'SLURM_CLUSTERS'] }, words),
      compact(functions),
    ].join('');
  }

  async objections(signal?: AbortSignal): Promise<void> {
    const reply = await this.ask(
      `name=$id\ncd "\${submit_dir:-.}" || exit\nmark said\nsend --test-only 2>&1 || mark refused`,
      signal,
    );
    const said = sectionNamed(reply, 'said')?.text.trim() ?? '';
    if (sectionNamed(reply, 'refused') && !AT_A_LIMIT.test(said))
      throw new SortieError('rejected', `${this.cluster.name} would refuse the workloads:\n${said}`);
  }

  async submit(index: number, signal: AbortSignal): Promise<Acceptance> {
    if (!this.channel?.isOpen)
      this.channel = new SbatchChannel(this.root.shell(), `${this.preamble}create_root\nserve`);
    const [status, id = '', ...words] = await this.channel.send(index, signal);
    const said = words.join(' ');
    if (status === '0')
      return { nativeId: id.split(';')[0] as string, throttledBecause: AT_A_LIMIT.test(said) ? said : undefined };
    if (status === 'unclear') throw new Unconfirmed(said);
    throw AT_A_LIMIT.test(said) ? new Throttled(said) : new SortieError('rejected', said);
  }

  async lookUp(indices: number[], signal?: AbortSignal): Promise<Map<number, string>> {
    const asked = new Set(indices);
    for (const deadline = Date.now() + this.plan.timeoutSeconds * 1000; ; await sleep(1000, signal)) {
      const reply = await this.ask(`look_up ${indices.join(' ')}`, signal);
      const files = new Map(
        reply.filter(({ name }) => name === 'file').map(({ words: [index, answer = ''] }) => [Number(index), answer]),
      );
      const found = new Map(
        [...files].flatMap(([index, answer]) =>
          /^\d/.test(answer) ? [[index, answer.split(';')[0] as string] as const] : [],
        ),
      );
      for (const [name = '', nativeId = ''] of (sectionNamed(reply, 'queue')?.text ?? '')
        .split('\n')
        .map((line) => line.split('|'))) {
        const index = workloadIn(this.plan, name);
        if (index !== undefined && asked.has(index)) found.set(index, nativeId);
      }
      const withFile = (answer: string): number[] =>
        indices.filter((index) => files.get(index) === answer && !found.has(index));
      if (withFile('pending').length && Date.now() < deadline) continue;
      if (withFile('unclear').length) await this.ask(`cd "$dir" && rm -f ${withFile('unclear').join(' ')}`, signal);
      return found;
    }
  }

  async watch(spectator: Spectator, signal: AbortSignal): Promise<void> {
    spectator.onReady();
    for (;;) {
      await sleep(this.cluster.pollSeconds * 1000, signal);
      const open = [...spectator.open];
      const reply = await this.ask(`mark queue "$(date +%s)"\nown_rows --states=all -O ${quote(STAGE_FIELDS)}`, signal);
      const { text = '', words = [] } = sectionNamed(reply, 'queue') ?? {};
      const { sightings, present } = stagesInQueue(this.plan, text, (Number(words[0]) + 1) * 1000);
      for (const sighting of sightings) spectator.onSighting(sighting);
      for (const index of open) if (!present.has(index)) spectator.onGone(index);
    }
  }

  async readClock(signal?: AbortSignal): Promise<{ offsetMs: number; errorMs: number }> {
    const before = Date.now();
    const written = sectionNamed(await askRoot(this.root, 'mark now "$(date +%s.%N)"', signal), 'now')?.words[0] ?? '';
    // Not every `date` has %N.
    const roundingMs = /^\d+\.\d+$/.test(written) ? 0 : 500;
    const half = (Date.now() - before) / 2;
    return {
      offsetMs: Math.round(Number.parseFloat(written) * 1000 + roundingMs - before - half),
      errorMs: Math.ceil(half + roundingMs),
    };
  }

  async clean(_sent: number[], signal?: AbortSignal): Promise<number> {
    const removed = new Set<string>();
    const cancel = [
      `live=$(own_rows -o '%j|%A|%T') || exit`,
      `mark live; printf '%s\\n' "$live"`,
      // Waiting jobs first, or each would start in the place of one just cancelled.
      `printf '%s\\n' "$live" | sort -t '|' -k 3,3 | awk -F '|' '$2 && $3 != "COMPLETING" { print $2 }' | xargs sh -c '[ $# -eq 0 ] || scancel "$@"' sh`,
      '[ -n "$live" ] || rm -rf "$dir"',
    ].join('\n');
    const left = async (): Promise<number> => {
      const rows =
        sectionNamed(await this.ask(cancel, signal, CLEAN_PATIENCE_MS), 'live')?.text.match(/^[^|\n]+/gm) ?? [];
      for (const name of rows) removed.add(name);
      return rows.length;
    };
    await untilNoneIsLeft(this.cluster.name, left, signal);
    return removed.size;
  }

  close(): void {
    this.channel?.close();
  }

  private async ask(script: string, signal: AbortSignal | undefined, patienceMs?: number): Promise<Section[]> {
    return ask(await this.root.shell(), { script: this.preamble + script, signal, patienceMs });
  }
}
