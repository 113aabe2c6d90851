# shellcheck shell=sh disable=SC2046,SC2086
# Ends a command that has entered a job once the job is over, as its GPUs then go to the next. Needs processes.sh.

# descendants PID: prints them, each after its parent. Its process group may be the user's own.
descendants() {
  cat /proc/[0-9]*/stat | awk -v top="$1" '
    { pid = $1; sub(/.*\) /, ""); parent[pid] = $2 }
    END {
      for (pid in parent) {
        depth = 0
        for (at = pid; at != top && (at in parent); at = parent[at]) depth++
        if (at == top && depth) print depth, pid
      }
    }' | sort -n | cut -d ' ' -f 2
}

# escort FOLDER: for a process of its own, beside the shell that becomes the command.
escort() {
  trap '' HUP INT QUIT TSTP
  read -r runner <"$1/claim" || read -r runner <"$1/../../claims/${1##*/}"
  is_alive "$runner" "$1" || return
  while kill -0 $$ && is_alive "$runner" "$1"; do sleep 1; done
  kill -0 $$ || return
  printf '\nsortie: the job has ended.\n' >>"/proc/$$/fd/2"
  # Parents come first, or one could see its children go, and go on or exit with 0.
  set -- $$ $(descendants $$)
  # An interactive shell ignores TERM.
  kill -TERM "$@"
  kill -HUP $$
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    sleep 1
    set -- $(for pid do ! kill -0 $pid || echo $pid; done)
    [ $# -gt 0 ] || return
  done
  kill -KILL "$@"
}
