# shellcheck shell=sh disable=SC2154,SC2034,SC2046,SC2012
# For a sweep whose pods have no indexes: each takes one task, by marks on the workspace. Needs $parallel and $lease.
#
# The workload makes pods until as many have succeeded as there are tasks. So a pod exits 0 if its task needs no other.
# The marks are folders and links, which one step makes and no listing takes for a job's files:
#   POSITION.N       the task's Nth pod has it, and touches this for as long as it lives
#   POSITION.N.left  that pod has left it to another
#   POSITION.over    it needs no other pod
#   POSITION.fate    a link to `run` or to `taken-back`, whichever came first
#   POSITION.off     it was cancelled

turns=$root/jobs/$id/turns is_orphan=''

# Prints "POSITION:N:free|held" for the first tasks that are not over, and then "more" if there are others.
# Only those may run, which holds the sweep to its limit while a preempted pod and its successor overlap.
open_turns() {
  ls "$turns" | awk -F . -v tasks="$tasks" -v room="$parallel" '
    $2 == "over" { over[$1] }
    $2 ~ /^[0-9]+$/ { if (NF > 2) left[$1 "." $2]; else if ($2 + 0 > last[$1] + 0) last[$1] = $2 }
    END {
      for (position = 0; position < tasks + 0; position++) {
        if (position in over) continue
        if (room-- <= 0) { print "more"; exit }
        print position ":" (last[position] + 0) ":" (last[position] + 0 == 0 || (position "." last[position]) in left ? "free" : "held")
      }
    }'
}

# Reading the folder makes NFS look again.
stamp_of() { ls "$turns/$1" >/dev/null && echo "$1=$(stat -c %Y "$turns/$1")"; }

# Sets $position and $turn, or fails if no task needs this pod.
find_turn() {
  stamps='' stamped_at=0 rounds=0
  while [ -z "$stopped" ]; do
    open=$(open_turns) now=$(date +%s) fresh=''
    [ -n "$open" ] || return
    for entry in $open; do
      position=${entry%%:*} number=${entry#*:} && number=${number%:*}
      case $entry in
        *:free) is_orphan= ;;
        *:held)
          [ $((now - stamped_at)) -ge "$lease" ] && stamp=$(stamp_of "$position.$number") || continue
          case " $stamps " in *" $stamp "*) is_orphan=yes ;; *) fresh="$fresh $stamp" && continue ;; esac
          ;;
        *) continue ;;
      esac
      turn=$turns/$position.$((number + 1))
      ! mkdir "$turn" 2>/dev/null || return 0
      [ -d "$turn" ] || cannot_take_turn
    done
    if [ $((now - stamped_at)) -ge "$lease" ]; then
      # All that is left has had a live pod for two leases. Whichever of them fails gets a successor of its own.
      case $open in *more) rounds=0 ;; *) [ $((rounds += 1)) -le 2 ] || return ;; esac
      stamps=$fresh stamped_at=$now
    fi
    : >"$scratch/waits"
    sleep 1
  done
  exit 75
}

cannot_take_turn() {
  printf 'sortie 1 125 setup %s 0 0 none\n%s' "$(date +%s)" \
    "uid $(id -u) cannot write to $root. Its volume may be full, or need another uid or gid." >"$termination_log"
  exit 0
}

# Sets JOB_COMPLETION_INDEX, as an Indexed Job would.
take_turn() {
  trap 'stopped=yes' TERM INT
  [ "${SORTIE_SKIP-}" != all ] || exit 0
  mkdir -p "$turns" || cannot_take_turn
  find_turn || exit 0
  JOB_COMPLETION_INDEX=$position
  (
    trap '' TERM INT
    while sleep "$((lease / 18 + 1))" && kill -0 $$; do
      touch "$turn"
      # Another pod has taken this one for dead.
      [ ! -d "${turn%.*}.$((${turn##*.} + 1))" ] || { kill -TERM $$; exit; }
    done
  ) </dev/null >/dev/null 2>&1 &
}

# Once $task and $dir are known.
begin_turn() {
  # A pod that was killed, as for its memory, has had its attempt.
  if [ -n "$is_orphan" ] && [ -d "$dir" ] && [ ! -e "$dir/exit" ]; then
    killed=0
    [ ! -e "$dir/started" ] || read -r killed _ <"$dir/started"
    echo "$killed 137" >>"$dir/failures"
    [ "$(($(wc -l <"$dir/failures")))" -le "$retries" ] || leave_turn over
  fi
  # A client learns a pod's task from these, also if the pod is killed.
  heading="task $task
"
  printf %s "$heading" >"$termination_log"
  echo "$task" >"$scratch/task"
  if echo "${SORTIE_TAKEN-}" | lists "$position"; then fate=taken-back; else fate=run; fi
  ln -sn "$fate" "$turns/$position.fate" 2>/dev/null
  fate=$(readlink "$turns/$position.fate") || cannot_take_turn
  [ "$fate" = run ] || { record_taken_back; leave_turn over; }
  if [ -d "$turns/$position.off" ] || echo "${SORTIE_SKIP-}" | lists "$position"; then : >"$scratch/cancelled"; fi
}

end_turn() {
  case $cause in signal) leave_turn again ;; exit | oom) has_concluded "$dir" || leave_turn again ;; esac
  leave_turn over
}

leave_turn() {
  if [ "$1" = over ]; then mkdir -p "$turns/$position.over"; else mkdir -p "$turn.left" && exit 75; fi
  exit 0
}
