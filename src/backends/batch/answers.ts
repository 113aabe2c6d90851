import { type Section, sectionNamed } from '../../transport/shell.ts';
import type { Dialect, Setback } from './dialect.ts';

export type Answer =
  | { kind: 'accepted'; nativeId: string; site?: string; messages: string[] }
  | { kind: 'refused' | 'unclear'; message: string; hasFailed: boolean; setback?: Setback };

/** Reads what `submit.sh` reports of the submit command, if it was called. The exit status and the id decide. */
export function readAnswer(dialect: Dialect, reply: Section[]): Answer | undefined {
  const answer = sectionNamed(reply, 'answer');
  if (!answer) return undefined;
  const status = Number(answer.words[0]);
  const ids = linesOf(answer).flatMap((line) => dialect.acceptedIn(line) ?? []);
  const chatter = linesOf(answer).filter((line) => !dialect.acceptedIn(line));
  const messages = [...linesOf(sectionNamed(reply, 'messages')), ...chatter];
  if (status === 0 && ids.length === 1) {
    const [nativeId = '', site] = (ids[0] as string).split(';');
    return { kind: 'accepted', nativeId, site: otherSite(reply, site), messages };
  }
  const message = messages.join('\n') || `${dialect.submitCommand} exited with status ${status} and no job id`;
  const setback = dialect.setbackIn(message);
  const isUnclear = status === 0 || status > 128 || ids.length > 0 || setback === 'lost';
  return { kind: isUnclear ? 'unclear' : 'refused', message, hasFailed: status !== 0, setback };
}

/** The site, unless it is the login node's own. */
export function otherSite(reply: Section[], site: string | undefined): string | undefined {
  return site === sectionNamed(reply, 'ownsite')?.words[0] ? undefined : site;
}

function linesOf(section: Section | undefined): string[] {
  return (section?.text.split('\n') ?? []).map((line) => line.trim()).filter(Boolean);
}
