import { type Section, sectionNamed } from '../../transport/shell.ts';

export type SbatchAnswer =
  | { kind: 'accepted'; nativeId: string; site?: string; messages: string[] }
  | { kind: 'refused' | 'unclear'; message: string };

const JOB_ID = /^(?:(\d+)(?:;(\S+))?|Submitted batch job (\d+)(?: on cluster (\S+))?)$/;
/** After these, the controller may have taken the job all the same. `grep -E` reads it too. */
export const REPLY_LOST =
  /timed out|Zero Bytes|(send|receive|shutdown) failure|Connection reset|Broken pipe|Unexpected message|Insane message/i;
/** A refusal that lasts only until other jobs have ended. */
export const AT_A_LIMIT = /MaxSubmit|SubmitJobs|temporarily unable|temporarily unavailable|queue full/i;

/** Reads what `submit.sh` reports. The exit status and the id decide, never the look of a message. */
export function parseSbatchAnswer(reply: Section[]): SbatchAnswer {
  const answer = sectionNamed(reply, 'answer');
  const status = Number(answer?.words[0]);
  const messages = linesOf(sectionNamed(reply, 'messages'));
  const ids = linesOf(answer).flatMap((line) => JOB_ID.exec(line)?.slice(1).filter(Boolean).join(';') ?? []);
  const chatter = linesOf(answer).filter((line) => !JOB_ID.test(line));
  if (status === 0 && ids.length === 1) {
    const [nativeId = '', site] = (ids[0] as string).split(';');
    return {
      kind: 'accepted',
      nativeId,
      site: site === ownSite(reply) ? undefined : site,
      messages: [...messages, ...chatter],
    };
  }
  const message = [...messages, ...chatter].join('\n') || `sbatch exited with status ${status} and no job id`;
  const unclear = status === 0 || status > 128 || ids.length > 0 || REPLY_LOST.test(message);
  return { kind: unclear ? 'unclear' : 'refused', message };
}

export function ownSite(reply: Section[]): string | undefined {
  return /= *(\S+)/.exec(sectionNamed(reply, 'config')?.text ?? '')?.[1];
}

const LOOKALIKES: Record<string, string> = {
  SBATCH_TIME: '--time',
  SBATCH_MEM: '--memory',
  SBATCH_NODES: '--nodes',
  SBATCH_NTASKS: '--sbatch=--ntasks=N',
  SBATCH_CPUS_PER_TASK: '--cpus',
  SBATCH_COMMENT: '--sbatch=--comment=TEXT',
  SBATCH_CHDIR: '--workdir',
  SBATCH_DEPENDENCY: '--after',
};

/** Slurm ignores these variables without a word, though their names suggest otherwise. */
export function lookalikeWarnings(names: string[]): string[] {
  return names
    .filter((name) => Object.hasOwn(LOOKALIKES, name))
    .map((name) => `${name} is set, but Slurm does not read it. Use ${LOOKALIKES[name]}.`);
}

/** The GPU types in sinfo's `%G` column, as the site spells them. */
export function parseGpuTypes(text: string): string[] {
  return [...new Set([...text.matchAll(/\bgpu:([^:,\s(]+):\d/g)].map(([, type]) => type as string))];
}

function linesOf(section: Section | undefined): string[] {
  return (section?.text.split('\n') ?? []).map((line) => line.trim()).filter(Boolean);
}
