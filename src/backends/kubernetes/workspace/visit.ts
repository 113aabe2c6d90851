import { isKind } from '../../../errors.ts';
import type { Part } from '../../../transport/frames.ts';
import type { Attachment, Call, Shell } from '../../../transport/shell.ts';
import { SCRATCH_WORD } from '../objects.ts';

/**
 * For a pod that lingers after its command (`linger` in pod-end.sh). It cannot remove `visits` while a script is in
 * there, and no script gets in after that.
 */
const whileLingering = (script: string): string => `visit=${SCRATCH_WORD}/visits/$$
mkdir "$visit" 2>/dev/null || exit 0
mark admitted
(
${script}
)
set -- $?
: >${SCRATCH_WORD}/wanted; rmdir "$visit"; exit "$1"`;

/** A shell in a job's own pod, which may end at any moment, and from then on in a porter. */
export class Visit implements Shell {
  readonly isRemote = false;
  private pod: Shell | undefined;
  private readonly isLingering: boolean;
  private readonly porter: Shell;

  constructor(pod: Shell, porter: Shell, isLingering: boolean) {
    this.isLingering = isLingering;
    this.pod = pod;
    this.porter = porter;
  }

  async *stream(call: Call): AsyncGenerator<Part, void> {
    const script = this.isLingering ? whileLingering(call.script) : `mark admitted\n${call.script}`;
    let isAdmitted = false;
    try {
      for await (const part of this.pod?.stream({ ...call, script }) ?? []) {
        if (isAdmitted) yield part;
        else isAdmitted = 'mark' in part;
      }
    } catch (error) {
      if (isAdmitted || !isKind(error, 'cluster', 'unreachable')) throw error;
    }
    if (isAdmitted) return;
    this.pod = undefined;
    yield* this.porter.stream(call);
  }

  attach(script: string, attachment: Attachment): Promise<number> {
    return this.porter.attach(script, attachment);
  }

  isCrowded(): boolean {
    return false;
  }
}
