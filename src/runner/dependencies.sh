# shellcheck shell=sh disable=SC2154,SC2034
# A scheduler takes a job that it has forgotten for one that succeeded, so only a good exit record releases a dependency.

# check_dependencies: sets $cause unless each of $dependencies, an ID or a sweep's ID:0-3,7, has succeeded,
# and each ID of $any_end_of is over.
check_dependencies() {
  # A later attempt has passed this check once.
  [ -z "$cause" ] && [ "$attempt" -eq 0 ] || return 0
  patience=$disk_lag
  for earlier in $dependencies; do
    case $earlier in
      *:*)
        for range in $(echo "${earlier#*:}" | tr , ' '); do
          its_task=${range%-*}
          while [ -z "$cause" ] && [ "$its_task" -le "${range#*-}" ]; do
            need_success "${earlier%:*}.$its_task"
            its_task=$((its_task + 1))
          done
        done
        ;;
      *) need_success "$earlier" ;;
    esac
  done
  for earlier in $any_end_of; do need_end "$earlier"; done
}

# need_end ID: the scheduler has seen the end of a job or task that could not requeue itself, but that one is to go on.
need_end() {
  for mark in "${dir%/*}/$1/owed" "${dir%/*}/$1".*/owed; do
    [ -e "$mark" ] && [ ! -e "${mark%/*}/cancelled" ] && [ ! -e "${dir%/*}/${1%.*}/cancelled" ] || continue
    say "$1 is not over: it could not requeue itself, and goes on as a new Slurm job. Submit this job again"
    cause=${cause:-dependency}
    return
  done
}

# need_success ID: a record that another node has just written may take $disk_lag seconds to show.
need_success() {
  until { read -r _ its_code its_cause _ <"${dir%/*}/$1/exit"; } 2>/dev/null; do
    if [ -n "$cause" ] || [ "$patience" -le 0 ]; then
      cause=${cause:-dependency}
      return
    fi
    patience=$((patience - 1))
    sleep 1
    # Reading the folders makes NFS look again.
    ls "${dir%/*}" "${dir%/*}/$1" >/dev/null 2>&1
  done
  [ "$its_cause:$its_code" = exit:0 ] || cause=${cause:-dependency}
}
