import { join } from 'node:path';
import { isKind, isSetback, SortieError } from '../../../errors.ts';
import type { SshCluster } from '../../../model/cluster.ts';
import type { Run } from '../../../model/run.ts';
import { sweepIdOf } from '../../../model/tasks.ts';
import { readTextIfAny, removeIfAny, writeAtomically } from '../../../system/files.ts';
import { groupBy } from '../../../text/groups.ts';
import type { Surroundings } from '../../backend.ts';
import { type Member, openMember } from './backend.ts';

/** How long a machine that did not answer is passed over, so that one command waits for it only once. */
const DOWN_FOR_MS = 30_000;
/** Twice this fits in the time that `sortie clusters` gives a cluster. */
const GRACE_MS = 1500;

type Located = Pick<Run, 'id' | 'placement'>;

/** What the machines that answered said, and why the others did not. An error's message starts with its machine. */
export interface Answers<T> {
  answers: T[];
  errors: SortieError[];
}

/** A cluster's machines, and which of them has each job. */
export class Fleet {
  private readonly members = new Map<string, Member>();
  private readonly outages = new Map<Member, { error: SortieError; until: number }>();

  constructor(
    private readonly cluster: SshCluster,
    readonly surroundings: Surroundings,
  ) {}

  get all(): [Member, ...Member[]] {
    return this.cluster.ssh.map((alias) => this.member(alias)) as [Member, ...Member[]];
  }

  /** The machine that the job was sent to, confirmed or not. It has none if it was never sent. */
  find(job: Located): Member | undefined {
    const alias = job.placement?.site ?? readTextIfAny(this.noteOf(job));
    return alias ? this.member(alias) : undefined;
  }

  /** For a job that was never sent, any machine gives the same empty answer. */
  of(job: Located): Member {
    return this.find(job) ?? this.all[0];
  }

  group<T extends Located>(jobs: T[]): Map<Member, T[]> {
    return groupBy(jobs, (job) => this.of(job));
  }

  /** Noted before the job is sent. Machines need not share a disk, so no claim could keep it from running on two. */
  assign(job: Located, { machine }: Member): void {
    writeAtomically(this.noteOf(job), machine.site, { durable: true });
  }

  forget(job: Located): void {
    removeIfAny(this.noteOf(job));
  }

  /** Asks all machines at once. It throws only if none answers. */
  async ask<T>(work: (member: Member) => Promise<T>): Promise<Answers<T>> {
    const outcomes = await Promise.all(
      this.all.map(async (member) => {
        const outage = this.outages.get(member);
        if (outage && performance.now() < outage.until) return outage.error;
        try {
          return { answer: await work(member) };
        } catch (caught) {
          const error = blame(member, caught);
          if (isKind(error, 'unreachable', 'login'))
            this.outages.set(member, { error, until: performance.now() + DOWN_FOR_MS });
          return error;
        }
      }),
    );
    const answers = outcomes.flatMap((outcome) => (outcome instanceof SortieError ? [] : [outcome.answer]));
    const errors = outcomes.filter((outcome) => outcome instanceof SortieError);
    if (answers.length) return { answers, errors };
    this.outages.clear();
    throw joined(errors);
  }

  /** As `ask`, but once one machine has answered, a silent one is given up after a moment. It does not count as down. */
  async askBriefly<T>(
    work: (member: Member, signal: AbortSignal) => Promise<T>,
    outer?: AbortSignal,
  ): Promise<Answers<T>> {
    const late = new AbortController();
    const signal = outer ? AbortSignal.any([outer, late.signal]) : late.signal;
    let timer: NodeJS.Timeout | undefined;
    const { answers, errors } = await this.ask(async (member): Promise<T | SortieError> => {
      try {
        const answer = await work(member, signal);
        timer ??= setTimeout(() => late.abort(), GRACE_MS);
        return answer;
      } catch (error) {
        if (!late.signal.aborted || outer?.aborted) throw error;
        return blame(member, new SortieError('unreachable', 'It did not answer as soon as the others.'));
      }
    }).finally(() => clearTimeout(timer));
    return {
      answers: answers.filter((answer): answer is T => !(answer instanceof SortieError)),
      errors: [...errors, ...answers.filter((answer) => answer instanceof SortieError)],
    };
  }

  /** One machine is enough. Where a person may be typing a password, or has asked to log in, each gets its time. */
  async connect(signal?: AbortSignal): Promise<void> {
    const { prompting, onNote } = this.surroundings;
    if (!prompting.allowed && !prompting.login)
      return void (await this.askBriefly(({ connection }, own) => connection.connect(own), signal));
    const { errors } = await this.ask(({ connection }) => connection.connect(signal));
    if (prompting.login) for (const { message } of errors) onNote(message);
  }

  private member(alias: string): Member {
    const known = this.members.get(alias);
    if (known) return known;
    const member = openMember(this.cluster, alias, this.surroundings);
    this.members.set(alias, member);
    return member;
  }

  private noteOf({ id }: Located): string {
    return join(this.surroundings.home, 'machines', sweepIdOf(id));
  }
}

/** Names the machine in an error that concerns only it. Any other error is thrown. */
export function blame({ machine }: Member, error: unknown): SortieError {
  if (!isSetback(error) || error.kind === 'storage') throw error;
  return new SortieError(error.kind, `${machine.site}: ${error.message}`, error.hint, { cause: error });
}

export function joined(errors: SortieError[]): SortieError {
  const [{ kind, hint }] = errors as [SortieError];
  return new SortieError(kind, errors.map(({ message }) => message).join('\n'), hint);
}
