import type { Screen } from '../front-end.ts';

const LABELS = {
  state: 'State',
  reason: 'Reason',
  message: 'Message',
  exitCode: 'Exit Code',
  startedAt: 'Started',
  endedAt: 'Finished',
};

/** A job's log on stdout, and there too the report of its failure: scripts written for the original look for that. */
export class JobOutput {
  private endsMidLine = false;

  constructor(private readonly screen: Screen) {}

  log(chunk: Buffer): Promise<void> {
    if (chunk.length) this.endsMidLine = chunk.at(-1) !== 0x0a;
    return this.screen.log(chunk);
  }

  reportFailure(name: string, facts: Partial<Record<keyof typeof LABELS, string | number | null>>): void {
    const lines = Object.entries(LABELS).flatMap(([key, label]) => {
      const fact = facts[key as keyof typeof LABELS];
      return fact ? `  ${label}: ${String(fact).replace(/\p{Cc}+/gu, ' ')}\n` : [];
    });
    this.screen.print(`${this.endsMidLine ? '\n' : ''}*** ERROR: ${name} FAILED!!!! *****\n${lines.join('')}`);
  }
}
