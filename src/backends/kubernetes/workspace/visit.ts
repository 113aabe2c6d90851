import { isKind } from '../../../errors.ts';
import type { Shell } from '../../../transport/shell.ts';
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

/** A shell in a job's own pod, which may end at any moment, and from then on in a helper pod. */
export function visit(ownPod: Shell, helperPod: Shell, isLingering: boolean): Shell {
  let pod: Shell | undefined = ownPod;
  return {
    isRemote: false,
    isCrowded: () => false,
    attach: (script, attachment) => helperPod.attach(script, attachment),
    async *stream(call) {
      const script = isLingering ? whileLingering(call.script) : `mark admitted\n${call.script}`;
      let isAdmitted = false;
      try {
        for await (const part of pod?.stream({ ...call, script }) ?? []) {
          if (isAdmitted) yield part;
          else isAdmitted = 'mark' in part;
        }
      } catch (error) {
        if (isAdmitted || !isKind(error, 'cluster', 'unreachable')) throw error;
      }
      if (isAdmitted) return;
      pod = undefined;
      yield* helperPod.stream(call);
    },
  };
}
