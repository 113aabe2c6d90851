/**
 * `sh listen.sh FILE`: a program that takes a second to save at each signal, and then ends if that was TERM. FILE, with
 * the task's number added, gets a line for each step. It also ends once that name with `.done` is there.
 */
export const LISTENER = `file=$1$SLURM_PROCID
save() { echo "$1" >>"$file"; (trap '' TERM USR1; sleep \${SAVE_SECONDS:-1}); echo saved >>"$file"; }
trap 'save TERM; exit 0' TERM
trap 'save USR1; [ -z "$ENDS_AT_WARNING" ] || exit 0' USR1
echo up >>"$file"
while [ $((turns += 1)) -lt 300 ]; do [ ! -e "$file.done" ] || exit 0; sleep 1 & wait $!; done
`;

/** The lines of a listener that has had each of these signals once, and time to save. */
export function heard(...signals) {
  return ['up', ...signals.flatMap((signal) => [signal, 'saved'])];
}
