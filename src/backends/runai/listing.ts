import { stripVTControlCharacters } from 'node:util';
import { ID_LABEL, type KubeJob } from '../kubernetes/objects.ts';

/** All that is read of runai's output, whose form is not documented. `phase` is in lower case. */
export interface Listed {
  name: string;
  phase: string;
  message?: string;
}

/** The phases of both generations. */
const STAGES = {
  waiting: ['creating', 'pending', 'resuming', 'stopped', 'suspending', 'deleted', 'timedout', 'preempted'],
  starting: ['initializing', 'containercreating', 'errimagepull', 'imagepullbackoff'],
  active: ['running', 'updating', 'degraded', 'error', 'crashloopbackoff', 'stopping', 'terminating', 'deleting'],
  succeeded: ['completed', 'succeeded'],
  failed: ['failed', 'fail', 'containercannotrun'],
};
type Stage = keyof typeof STAGES;

export interface Page {
  listed: Listed[];
  /** What asks for the next page, if there is one. */
  next?: string;
}

/** Reads v2's JSON or v1's table. It gives `undefined` for anything else, which must not pass for an empty list. */
export function parseListing(output: string): Page | undefined {
  const text = stripVTControlCharacters(output);
  for (const json of jsonIn(text)) {
    const { workloads: items, next } = Array.isArray(json) ? { workloads: json, next: undefined } : json;
    if (!Array.isArray(items) && items !== null) continue;
    const listed = (items ?? []).filter((item) => !item?.deletedAt).map(fromJson);
    if (!listed.every(({ name }) => name)) return undefined;
    return { listed, next: next && items?.length ? String(next) : undefined };
  }
  const lines = text.split(/\r?\n/);
  const header = lines.findIndex((line) => /^NAME\s+STATUS\b/.test(line));
  if (header < 0) return /^no (jobs|workloads)( were)? found/im.test(text) ? { listed: [] } : undefined;
  const rows = lines.slice(header + 1).map((line) => line.trim().split(/\s+/));
  return { listed: rows.flatMap(([name, status]) => (name && status ? [{ name, phase: status.toLowerCase() }] : [])) };
}

/** The name of a workload's pod in `describe -o json`, wherever that puts it. */
export function podNameIn(description: string, id: string): string | undefined {
  return [...description.matchAll(/"(?:name|podName|chiefName)"\s*:\s*"([^"]+)"/g)]
    .map(([, name]) => name)
    .findLast((name) => name?.startsWith(`${id}-`));
}

export function stageOf({ phase }: Listed): Stage | undefined {
  return (Object.keys(STAGES) as Stage[]).find((stage) => STAGES[stage].includes(phase));
}

/** A phase that is not known counts as waiting. */
export function asJob(listed: Listed): KubeJob | undefined {
  const { name, phase } = listed;
  if (phase === 'deleted') return undefined;
  const stage = stageOf(listed) ?? 'waiting';
  const failed = stage === 'failed' || phase === 'timedout' || phase === 'preempted';
  const type = stage === 'succeeded' ? 'Complete' : failed ? 'Failed' : undefined;
  return {
    metadata: { name, uid: name, creationTimestamp: '', labels: { [ID_LABEL]: name } },
    spec: {},
    status: {
      conditions: type ? [{ type, status: 'True', reason: phase === 'timedout' ? 'DeadlineExceeded' : phase }] : [],
    },
    waiting: stage === 'waiting' ? whyWaiting(listed) : undefined,
  };
}

function whyWaiting({ name, phase, message }: Listed): KubeJob['waiting'] {
  const detail = `Run:ai says it is ${phase}${message ? `: ${message}` : '.'}`;
  if (phase === 'stopped')
    return { detail: `${detail} Resume it in Run:ai, or: sortie cancel ${name}`, waitReason: 'hold' };
  return { detail, said: message, waitReason: /OverQuota|OverLimit/.test(message ?? '') ? 'limit' : undefined };
}

function fromJson(item: Record<string, unknown> | null): Listed {
  const { name = '', phase, status, phaseMessage, phaseReason } = item ?? {};
  return {
    name: String(name),
    phase: String(phase ?? status ?? 'unknown').toLowerCase(),
    message: [phaseReason, phaseMessage].filter(Boolean).join(': ') || undefined,
  };
}

/** The values that fill whole lines. Notices may come before or after, and may be JSON themselves. */
function* jsonIn(text: string): Generator<unknown[] | Record<string, unknown>, void> {
  for (const [value] of text.matchAll(/^[[{].*[\]}]$|^[[{].*(\r?\n[ \t].*)+\r?\n[\]}]/gm)) {
    try {
      yield JSON.parse(value);
    } catch {
      // A notice such as "[WARN] ...".
    }
  }
}
