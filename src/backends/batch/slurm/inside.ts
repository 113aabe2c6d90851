import type { Duplex } from 'node:stream';
import { SortieError } from '../../../errors.ts';
import type { SlurmCluster } from '../../../model/cluster.ts';
import { nodeOfRank } from '../../../model/ranks.ts';
import type { Run } from '../../../model/run.ts';
import { quote, quoteAll } from '../../../text/shell-words.ts';
import { attachAsStream, withoutNotice } from '../../../transport/attach.ts';
import { ask, sectionNamed } from '../../../transport/shell.ts';
import type { Inside } from '../../backend.ts';
import { type Root, rootScript } from '../../folder/root.ts';
import type { LoginNode } from '../login-node.ts';
import { FIND_SLURM, siteOption } from './commands.ts';
import { planContainer } from './container.ts';

/** Joins stdin and stdout to a port of this node, until either side has gone. It holds a step and an ssh channel. */
const RELAY = `exec 3<>"/dev/tcp/localhost/$0" || exit
exec 2>/dev/null
cat <&3 & reply=$!
{ cat >&3 || cat; kill $reply; } <&0 >/dev/null &
wait $reply; true`;

/** srun calls a command's own exit code an error. The option that would silence that silences its real errors too. */
const EXIT_NOTICE = 'srun: error: [^ ]*: task 0: Exited with exit code [0-9]*';

export function slurmInside(cluster: SlurmCluster, root: Root, loginNode: () => Promise<LoginNode>): Inside {
  return {
    async enter(job, rank, command, attachment) {
      const script = prelude(root, job, rank) + enterLines(cluster, job, rank, command, Boolean(attachment.terminal));
      return (await root.shell()).attach(script, withoutNotice(attachment, EXIT_NOTICE));
    },
    async portOpener(job, rank) {
      const { shell, connect } = await loginNode();
      const script = `${prelude(root, job, rank)}mark nodes\nscontrol show hostnames "$(query squeue ${siteOption(job)} --noheader --jobs=${nativeIdOf(job)} -o %N)" | sed -n "$((place + 1))p"`;
      const node = sectionNamed(await ask(shell, { script }), 'nodes')?.text.trim();
      if (!node) throw new SortieError('cluster', `Slurm names no node for ${job.id}.`);
      // A server that listens only on localhost, as Jupyter does, can be reached only by a step on its node.
      const throughStep = (port: number): Duplex =>
        attachAsStream(
          shell,
          `${prelude(root, job, rank)}exec ${stepWords(job)} --unbuffered bash -c ${quote(RELAY)} ${port}`,
        );
      return async (port) => (await connect(node, port)) ?? throughStep(port);
    },
  };
}

/** Shell text that becomes a command in the job's allocation, and in its image. */
function enterLines(cluster: SlurmCluster, job: Run, rank: number, command: string[], terminal: boolean): string {
  const container = planContainer(cluster, job);
  const inImage = container ? `load_login\n${container.functions}` : '';
  const step = [stepWords(job), terminal ? '--pty' : '--unbuffered', container?.srunOptions, container?.wrapper];
  const call = `${step.filter(Boolean).join(' ')} sh "$dir/enter.sh" "$dir" ${rank} ${quoteAll(command)}`;
  // With a terminal, stderr has only srun's own lines. The exit code goes round the filter.
  const filtered = `exec 4>&1\nexit "$({ { ${call} 2>&1 >&4 3>&- 4>&-; echo $? >&3; } | grep -v '${EXIT_NOTICE}' >&2; } 3>&1)"`;
  return `${inImage}${terminal ? filtered : `exec ${call}`}`;
}

/** Sets `$dir`, and `$place` to that of the rank's node. Where Slurm chose it, the rank's saved environment tells. */
function prelude(root: Root, job: Run, rank: number): string {
  const saved = `"$dir/secrets-${rank}.sh"`;
  const lookUp = `until [ -s ${saved} ] || [ -e "$dir/exit" ]; do sleep 1; done
place=$(sed -n 's/^[a-z -]* SLURM_NODEID=[^0-9]*\\([0-9]*\\).*/\\1/p' ${saved} 2>/dev/null)
place=\${place:-0}`;
  // A step that is asked for in a job's first moments may wait a minute for srun's next try.
  const settle = `for _ in 1 2 3 4 5 6 7 8 9 10; do [ -e ${saved} ] || [ -e "$dir/exit" ] || sleep 1; done`;
  const place = nodeOfRank(job, rank);
  return `${rootScript(root, job, {})}open_root\n${FIND_SLURM}dir=$root/jobs/${job.id}\n${place === undefined ? lookUp : `${settle}\nplace=${place}`}\n`;
}

/** Without `--overlap`, the step would wait for the job's own to end. */
function stepWords(job: Run): string {
  // A step would otherwise ask its one node for the job's total.
  const gpus = job.cluster.type === 'slurm' && job.cluster.gpuFlag === 'gpus' && job.spec.gpus;
  return `srun ${siteOption(job)} --jobid=${job.task === undefined ? nativeIdOf(job) : ownIdOfTask(job)} --overlap --quiet --nodes=1 --ntasks=1 --relative="$place"${gpus ? ` --gpus=${gpus.count}` : ''} --chdir="$dir" --export=ALL`;
}

/** srun does not take `ARRAY_INDEX`. */
function ownIdOfTask(job: Run): string {
  return `"$(query squeue ${siteOption(job)} --noheader --jobs=${nativeIdOf(job)} -o %A | tail -n 1)"`;
}

function nativeIdOf({ placement }: Run): string {
  return quote(placement?.nativeId ?? '');
}
