# shellcheck shell=sh disable=SC2154,SC2086
# Cancels arrays, some of their tasks, or jobs whose names are not their own alone. scancel gets bare ids: with any filter, one task's id takes all that wait with it.

# find_arrays SWEEP [SITE_OPTION]: by name or folder. The last comes first, as each waits for those before it.
find_arrays() {
  doomed='' sweep=$1
  shift
  queue=$(query squeue "$@" --me --all --noheader -O 'JobArrayID:0|,Name:0|,WorkDir:0|,STDERR:0') || fail "squeue failed."
  arrays=$(printf '%s\n' "$queue" | awk -F '|' -v name="$sweep." -v folder="/jobs/$sweep([|]|/scheduler-[^/]*\$)" '
    index($2, name) == 1 || $0 ~ folder { sub(/[^0-9].*/, ""); print }' | sort -rnu | tr '\n' ' ')
}

# doom_by_folder ID [SITE_OPTION]: as states.ts knows a job. The id of an array or a heterogeneous job stands for all of it.
doom_by_folder() {
  folder=/jobs/$1
  shift
  queue=$(query squeue "$@" --me --all --noheader -O 'JobArrayID:0|,WorkDir:0|,STDERR:0') || fail "squeue failed."
  doomed=$(printf '%s\n' "$queue" | awk -v folder="$folder([|]|/scheduler-[^/]*\$)" '$0 ~ folder { sub(/[^0-9].*/, ""); if (!seen[$0]++) print }')
}

# doom_task NATIVE_ID, after its claim was tried. If a twin has the task, that is the one to stop.
doom_task() {
  [ "$owner" != withdrawn ] || owner=$1
  case $owner in *_*) case " $arrays" in *" ${owner%_*} "*) doomed="$doomed $owner" ;; esac ;; esac
}

# cancel_doomed [SITE_OPTION]
cancel_doomed() {
  [ -z "$doomed" ] || query scancel "$@" $doomed || fail "scancel failed."
}

# cancel_answered ANSWER: cancels the job that `sbatch --parsable` has just accepted.
cancel_answered() {
  answered=$(printf '%s\n' "$1" | grep -E '^[0-9]+(;[^ ]*)?$')
  doomed=${answered%;*}
  case $answered in *';'*) cancel_doomed --clusters="${answered#*;}" ;; *) cancel_doomed ;; esac
}
