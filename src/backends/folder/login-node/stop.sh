# shellcheck shell=sh disable=SC2154,SC2086
# Ends the command of job $id and its descendants. Without a terminal, nothing tells them that their caller has gone.

# list_parents: "PID PARENT" for each process. A slim Linux has no ps, and a Mac no /proc.
list_parents() {
  if [ -r /proc/self/stat ]; then
    cat /proc/[0-9]*/stat | sed -n 's/^\([0-9]*\) (.*) . \([0-9]*\) .*/\1 \2/p'
  else
    ps -A -o pid= -o ppid=
  fi
}

dir=$root/jobs/$id
# For a command that has yet to start.
: >"$dir/login-stopped"
if { read -r host top <"$dir/login-pid"; } 2>/dev/null; then
  [ "$host" = "$(uname -n)" ] || fail "the command runs on $host, as process $top, and this is another login node."
  # Not by process group, which on this machine may be the caller's own.
  all=$(list_parents 2>/dev/null | awk -v top="$top" '
    { children[$2] = children[$2] " " $1 }
    function walk(pid,  list, at) { print pid; split(children[pid], list); for (at in list) walk(list[at]) }
    END { walk(top) }')
  kill -TERM $all 2>/dev/null
  for _ in 1 2 3; do
    left=
    for pid in $all; do ! kill -0 "$pid" 2>/dev/null || left="$left $pid"; done
    all=$left
    [ -z "$all" ] || sleep 1
  done
  [ -z "$all" ] || kill -KILL $all 2>/dev/null
fi
rm -f "$dir"/secrets*.sh
