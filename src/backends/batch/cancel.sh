# shellcheck shell=sh disable=SC2154,SC2086,SC2034
# Cancels arrays, some of their tasks, or what the submit command has just been given.

cancel_arrays() {
  find_arrays "$1"
  cancel_ids $listed
}

# doom_task NATIVE_ID, after find_arrays and a try for the task's claim. If a twin has the task, that is the one to stop.
doom_task() {
  [ "$owner" != withdrawn ] || owner=$1
  case $owner in *_*) case " $listed" in *" ${owner%_*} "*) doomed="$doomed $owner" ;; esac ;; esac
}

# dequeue SWEEP ARRAY_[INDICES]...
dequeue() {
  find_arrays "$1"
  shift
  for part do
    shift
    case " $listed" in *" ${part%_*} "*) set -- "$@" "$part" ;; esac
  done
  cancel_ids "$@"
}

# where_accepted COMMAND...: runs it for the site in $accepted, and ignores its failure. The job's folder may be gone.
where_accepted() (
  cd / || exit
  case ${accepted-} in *';'*) site=${accepted#*;} ;; *) site= ;; esac
  "$@"
) >/dev/null 2>&1
