import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { attachThrough, withoutNotice } from '../attach.ts';
import { CutShort, exchange } from '../exchange.ts';
import { evalLine, LOGIN_LINE, type Part } from '../frames.ts';
import { withCountedInput } from '../kube/pod-shell.ts';
import { onTerminal } from '../local.ts';
import type { Attachment, Call, Shell } from '../shell.ts';
import type { RunaiCommand } from './command.ts';

/** How Kubernetes' client library tells of a command's own exit code. */
const EXIT_NOTICE = '(Error: )?command terminated with exit code [0-9]+';

/** Runs scripts in a workload's pod through `runai exec`. `words` gives that command, up to its flags for a terminal. */
export class RunaiShell implements Shell {
  readonly isRemote = false;

  constructor(
    private readonly command: RunaiCommand,
    private readonly words: () => Promise<string[]>,
  ) {}

  async *stream(call: Call): AsyncGenerator<Part, void> {
    const words = await this.words();
    try {
      yield* exchange(this.command.cluster, () => this.start(words), await withCountedInput(call));
    } catch (error) {
      throw this.explain(error);
    }
  }

  async attach(script: string, attachment: Attachment): Promise<number> {
    const { program, env, cluster } = this.command;
    const words = await this.words();
    if (attachment.terminal)
      return onTerminal(program, [...words, '-i', '-t', '--', 'sh', '-c', evalLine(script)], env, attachment);
    return attachThrough(cluster, this.start(words), script, withoutNotice(attachment, EXIT_NOTICE)).catch((error) => {
      throw this.explain(error);
    });
  }

  isCrowded(): boolean {
    return false;
  }

  private start(words: string[]): ChildProcessWithoutNullStreams {
    return this.command.start([...words, '-i', '--', 'sh', '-c', LOGIN_LINE]);
  }

  private explain(error: unknown): unknown {
    const failure = error instanceof CutShort && !error.begun ? this.command.failure(error.stderr) : undefined;
    return failure?.trouble === 'login' || failure?.trouble === 'rights' ? failure : error;
  }
}
