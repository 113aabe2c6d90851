#!/bin/sh
# shellcheck disable=SC1091,SC2154
# take-over.sh DIR ATTEMPTS LAST_OWNER [NATIVE_ID]: passes the claim to a Slurm job that was submitted for the next attempt.
# Only the first such job gets it. The client runs this with that job's id, and the job itself before it becomes the runner.

(
  dir=$1
  . "$dir/job.sh" && . "$dir/claim.sh" || exit
  if [ -n "$task" ]; then file=$dir/claim; else file=$dir/../../claims/$id; fi
  claim "$dir/resubmitted-$2" "${4:-$native_id}" && read -r current <"$file" && [ "$current" = "$3" ] || exit
  [ -z "$task" ] || ln -sn "../${id%.*}/scheduler-$owner.log" "$dir/scheduler-$owner.log" 2>/dev/null
  echo "$owner" >"$file.$owner.$$" && mv -f "$file.$owner.$$" "$file"
)
[ $# -gt 3 ] || exec sh "$1/runner.sh" "$1"
