import { sum } from '../../../../model/capacity.ts';
import { parseSlurmTime } from '../../../../text/units.ts';
import { type Section, sectionNamed } from '../../../../transport/shell.ts';

/** The reason is free text, so it comes last. */
export const NODE_FIELDS = 'NodeList:0|,Partition:0|,StateLong:0|,CPUs:0|,Memory:0|,Gres:0|,GresUsed:0|,Reason:0';
/** The type of a GPU for which the site names none. */
export const UNTYPED = 'gpu';

/** A `~` or `#` marks a node that Slurm powers up when it is needed. `*` is one that does not respond. */
const IN_SERVICE = /^(idle|mixed|allocated|completing|planned|power(ed|ing)_(up|down))[~#%!+-]*$/;

export interface Node {
  name: string;
  state: string;
  inService: boolean;
  /** Why an administrator took it out. */
  reason?: string;
  cpus: number;
  memoryBytes: number;
  gpus: { type: string; total: number; used: number }[];
}

export interface Partition {
  name: string;
  /** `up`, `down`, `drain` or `inactive`. */
  state: string;
  isDefault: boolean;
  /** Whether sinfo shows it to this user: it is neither hidden nor closed to their groups. */
  isOffered: boolean;
  maxSeconds?: number;
  minNodes: number;
  maxNodes?: number;
  /** Left out if all are allowed. */
  allowedAccounts?: string[];
  deniedAccounts: string[];
  /** A node of several partitions is the same object in each. */
  nodes: Node[];
}

export interface Layout {
  partitions: Partition[];
  /** Whether squeue leaves out other users' jobs. */
  hidesJobs: boolean;
}

/** Reads what `ask_layout` reports. */
export function parseLayout(reply: Section[]): Layout {
  const linesOf = (name: string): string[] => sectionNamed(reply, name)?.text.split('\n') ?? [];
  const offered = new Set(linesOf('offered').map((line) => line.trim()));
  const members = parseNodes(linesOf('nodes'));
  const partitions = linesOf('partitions').flatMap((line): Partition[] => {
    const field = (key: string): string | undefined => new RegExp(`(?:^| )${key}=(\\S+)`).exec(line)?.[1];
    const name = field('PartitionName');
    if (!name) return [];
    const allowed = field('AllowAccounts') ?? 'ALL';
    return [
      {
        name,
        state: field('State')?.toLowerCase() ?? 'up',
        isDefault: field('Default') === 'YES',
        isOffered: offered.has(name) && field('Hidden') !== 'YES',
        maxSeconds: parseSlurmTime(field('MaxTime') ?? ''),
        minNodes: Number(field('MinNodes')) || 0,
        maxNodes: Number(field('MaxNodes')) || undefined,
        allowedAccounts: allowed === 'ALL' ? undefined : allowed.split(','),
        deniedAccounts: field('DenyAccounts')?.split(',') ?? [],
        nodes: members.get(name) ?? [],
      },
    ];
  });
  return { partitions, hidesJobs: /\bjobs\b/.test(linesOf('privacy').join()) };
}

/** Reads such as `gpu:a100:4(S:0-1),shard:8`, and a job's `gres/gpu:a100:2`, `gres/gpu=2` or `gres:gpu`. */
export function parseGres(text: string): { type: string; count: number }[] {
  return text
    .replace(/\([^)]*\)/g, '')
    .split(',')
    .flatMap((entry) => {
      const [name, ...rest] = entry.replace(/^\s*gres[:/]/, '').split(/[:=]/);
      if (name !== 'gpu') return [];
      const count = /^\d+$/.test(rest.at(-1) ?? '') ? Number(rest.pop()) : 1;
      return [{ type: rest[0] || UNTYPED, count }];
    });
}

/** Of one type in any case, or of all. */
export function countGpus(nodes: Node[], type?: string): { total: number; used: number; free: number } {
  const gpusOf = (node: Node): Node['gpus'] =>
    node.gpus.filter((each) => !type || each.type.toLowerCase() === type.toLowerCase());
  const all = nodes.flatMap(gpusOf);
  const working = nodes.filter(({ inService }) => inService).flatMap(gpusOf);
  return {
    total: sum(all.map(({ total }) => total)),
    used: sum(all.map(({ used }) => used)),
    free: sum(working.map(({ total, used }) => total - used)),
  };
}

/** By partition. */
function parseNodes(lines: string[]): Map<string, Node[]> {
  const known = new Map<string, Node>();
  const members = new Map<string, Node[]>();
  for (const cells of lines.map((line) => line.trim().split('|')).filter(({ length }) => length >= 8)) {
    const [name = '', marked = '', state = '', cpus = '', memory = '', gres = '', used = '', ...words] = cells;
    const reason = words.join('|');
    const node = known.get(name) ?? {
      name,
      state: state.endsWith('*') ? 'not responding' : state.replace(/\W+$/, ''),
      inService: IN_SERVICE.test(state),
      reason: reason === 'none' ? undefined : reason,
      cpus: Number.parseInt(cpus, 10),
      memoryBytes: Number.parseInt(memory, 10) * 1024 ** 2,
      gpus: gpusOfNode(gres, used),
    };
    known.set(name, node);
    const partition = marked.replace(/\*$/, '');
    if (!members.has(partition)) members.set(partition, []);
    members.get(partition)?.push(node);
  }
  return members;
}

function gpusOfNode(gres: string, gresUsed: string): Node['gpus'] {
  const [all, used] = [parseGres(gres), parseGres(gresUsed)];
  const types = [...new Set(all.map(({ type }) => type))];
  // The two columns do not always both name the type, and one type may be listed once for each socket.
  const countIn = (list: typeof all, type: string): number =>
    sum(list.filter((each) => types.length === 1 || each.type === type).map(({ count }) => count));
  return types.map((type) => {
    const total = countIn(all, type);
    return { type, total, used: Math.min(total, countIn(used, type)) };
  });
}
