import { stripVTControlCharacters } from 'node:util';
import { ID_LABEL, type KubeJob } from '../kubernetes/objects.ts';

/** All that is read of runai's output, whose form is not documented. `phase` is in lower case. */
export interface Listed {
  name: string;
  phase: string;
  message?: string;
}

const SUCCESS = ['completed', 'succeeded'];
const FAILURE = ['failed', 'fail', 'containercannotrun'];
const ACTIVE = ['running', 'updating', 'degraded', 'stopping', 'terminating', 'deleting'];

/** Reads v2's JSON or v1's table. It gives `undefined` for anything else, which must not pass for an empty list. */
export function parseListing(output: string): Listed[] | undefined {
  const text = stripVTControlCharacters(output);
  const json = jsonIn(text);
  const items = Array.isArray(json) ? json : (json as { workloads?: unknown } | undefined)?.workloads;
  if (Array.isArray(items) || items === null) {
    const listed = (items ?? []).filter((item) => !item?.deletedAt).map(fromJson);
    return listed.every(({ name }) => name) ? listed : undefined;
  }
  const lines = text.split(/\r?\n/);
  const header = lines.findIndex((line) => /^NAME\s+STATUS\b/.test(line));
  if (header < 0) return /^no (jobs|workloads)( were)? found/im.test(text) ? [] : undefined;
  const rows = lines.slice(header + 1).map((line) => line.trim().split(/\s+/));
  return rows.flatMap(([name, status]) => (name && status ? [{ name, phase: status.toLowerCase() }] : []));
}

/** The name of a workload's pod in `describe -o json`, wherever that puts it. */
export function podNameIn(description: string, id: string): string | undefined {
  return [...description.matchAll(/"(?:name|podName|chiefName)"\s*:\s*"([^"]+)"/g)]
    .map(([, name]) => name)
    .findLast((name) => name?.startsWith(`${id}-`));
}

export function stageOf({ phase }: Listed): 'waiting' | 'active' | 'succeeded' | 'failed' {
  return SUCCESS.includes(phase)
    ? 'succeeded'
    : FAILURE.includes(phase)
      ? 'failed'
      : ACTIVE.includes(phase)
        ? 'active'
        : 'waiting';
}

/** A phase that is not known counts as waiting. */
export function asJob(listed: Listed): KubeJob | undefined {
  const { name, phase, message } = listed;
  if (phase === 'deleted') return undefined;
  const stage = stageOf(listed);
  const failed = stage === 'failed' || phase === 'timedout' || phase === 'preempted';
  const type = stage === 'succeeded' ? 'Complete' : failed ? 'Failed' : undefined;
  return {
    metadata: { name, uid: name, creationTimestamp: '', labels: { [ID_LABEL]: name } },
    spec: {},
    status: {
      conditions: type ? [{ type, status: 'True', reason: phase === 'timedout' ? 'DeadlineExceeded' : phase }] : [],
    },
    waiting: stage === 'waiting' ? `Run:ai says it is ${phase}${message ? `: ${message}` : '.'}` : undefined,
  };
}

function fromJson(item: Record<string, unknown> | null): Listed {
  const { name = '', phase, status, phaseMessage, phaseReason } = item ?? {};
  return {
    name: String(name),
    phase: String(phase ?? status).toLowerCase(),
    message: [phaseReason, phaseMessage].filter(Boolean).join(': ') || undefined,
  };
}

/** Notices may come before or after it. */
function jsonIn(text: string): unknown {
  for (const { index } of text.matchAll(/^[[{]/gm)) {
    try {
      return JSON.parse(text.slice(index, text.lastIndexOf(text[index] === '[' ? ']' : '}') + 1));
    } catch {
      // A notice such as "[WARN] ...".
    }
  }
  return undefined;
}
