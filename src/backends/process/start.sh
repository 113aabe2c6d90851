#!/bin/sh
# shellcheck disable=SC1091,SC2154
# start.sh DIR SLOTS COUNT [UUID...]: claims a job, prints the claim's owner, waits for COUNT of these GPUs, and becomes
# the runner. For a sweep it runs SLOTS tasks at a time. Its variables start with "sortie_", as the job inherits the rest.

take_claim() (
  file=$1/../../claims/${1##*/}
  # Several machines may share this disk, and a pid means something on one of them, until it restarts.
  { read -r boot </proc/sys/kernel/random/boot_id || boot=$(sysctl -n kern.bootsessionuuid); } 2>/dev/null
  [ -e "$file" ] || echo "$(uname -n) $boot" >"$1/machine"
  . "$1/claim.sh" && claim "$file" $$ && echo "$owner" && [ "$owner" = $$ ]
)

# work COUNT [UUID...]. Making `taken` in a task's folder is what takes the task.
work() {
  # Each task's index and position, as in sweep-task.sh.
  awk '{ print ($1 == ":" && NF > 1 ? $2 : NR - 1), ($1 == ":" && NF == 2 ? $2 : NR - 1) }' "$sortie_job/points" |
    while read -r sortie_next sortie_position && is_wanted "$sortie_job"; do
      sortie_next=$sortie_job.$sortie_next
      [ ! -d "$sortie_next/taken" ] && [ ! -e "$sortie_next/claim" ] || continue
      { mkdir "$sortie_next"; mkdir "$sortie_next/taken"; } 2>/dev/null || continue
      ({ [ "$1" -eq 0 ] || await_gpus "$sortie_next" "$@"; } && exec sh "$sortie_job/sweep-task.sh" "$sortie_job" "$sortie_position") </dev/null
    done
}

is_wanted() { [ -d "$1" ] && [ ! -e "$1/cancelled" ] && kill -0 $$; }

sortie_job=$1 sortie_slots=$2
shift 2
[ "$1" -eq 0 ] || . "$sortie_job/queue.sh"
# Before the client hears of the claim, so that its next job comes after this one.
[ "$1" -eq 0 ] || [ "$sortie_slots" -gt 0 ] || join_queue "$@" || exit 125
take_claim "$sortie_job" || exit 125
exec >/dev/null
if [ "$sortie_slots" -eq 0 ]; then
  [ "$1" -eq 0 ] || await_gpus "$sortie_job" "$@" || exit 125
  exec sh "$sortie_job/runner.sh" "$sortie_job"
fi
while [ $((sortie_slots -= 1)) -ge 0 ]; do work "$@" & done
wait
