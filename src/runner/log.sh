# shellcheck shell=sh disable=SC2154,SC2034
# Carries the command's output, and what the runner says, to the job's log.

logger='' log_is='' sink=$dir/log
# The logger's exit status if it could not write all that it read.
log_was_cut=3

# In a pod, the log also goes to stdout, where Kubernetes keeps it.
to_log() { if [ -n "$echo_log" ]; then tee -a "$dir/log"; else cat >>"$dir/log"; fi; }

say() { printf 'sortie: %s\n' "$*" | to_log; }

# On a full disk some of the log is lost, but the command goes on.
pass_on() {
  until cat; do status=$log_was_cut; done
  return "$status"
}

# open_unnamed_pipe DESCRIPTOR: for a disk with no named pipes. Linux lets a process open both ends of another's pipe.
open_unnamed_pipe() {
  [ -d /proc/self/fd ] || return 1
  lender=$(true | sh -c 'echo $$; exec sleep 60 >&-' 7>&- 9>&- &)
  command eval "exec $1<>/proc/$lender/fd/0"
  kill -KILL "$lender"
  [ -p "/proc/self/fd/$1" ]
} 2>/dev/null

# Sets $sink, to which the command writes. On Linux that must be a pipe: a program that opens /dev/stderr would truncate a file.
start_logger() {
  rm -f "$dir/pipe" "$dir/lifeline" "$dir/launched"
  if mkfifo "$dir/pipe" "$dir/lifeline" 2>/dev/null && [ -p "$dir/pipe" ]; then
    sink=$dir/pipe
  elif open_unnamed_pipe 9; then
    sink=/proc/self/fd/9
  else
    return 0
  fi
  (
    trap '' TERM HUP USR1 USR2
    status=0
    [ -z "$echo_log" ] || to_log >&6 || status=$log_was_cut
    pass_on
  ) <"$sink" 9>&- 6>&1 >>"$dir/log" 2>/dev/null &
  logger=$!
}

# has_other_writer READER: whether a process that has left the command's group can still write to it. Without /proc, one may.
# shellcheck disable=SC3013
has_other_writer() {
  [ -d /proc/self ] || return 0
  for descriptor in /proc/[0-9]*/fd/[1-9]*; do
    [ "$descriptor" -ef "/proc/$1/fd/0" ] || continue
    writer=${descriptor#/proc/} writer=${writer%%/*}
    # What copies a script's output to its file has the log open as its mark, and only passes on what others write.
    [ "/proc/$writer/fd/4" -ef "$dir/log" ] && ! (has_other_writer "$writer") || return 0
  done
  return 1
}

# The logger ends with the last process that can write to it. Those that the command left get a moment, then go.
drain_log() {
  trap 'timer=' ALRM
  for signal in TERM KILL KILL ''; do
    [ -n "$logger" ] || break
    # In the last round, it is the logger itself that is slow.
    if [ -n "$signal" ]; then alarm 1; elif has_other_writer "$logger"; then break; else alarm 30; fi
    wait "$logger" && break
    { [ $? -ne "$log_was_cut" ] && [ -n "$signal" ]; } || { log_is='cut' && break; }
    signal_group "$signal"
  done
  alarm 0
  signal_group KILL
  [ -z "$guard" ] || { kill -KILL "$guard" && wait "$guard"; }
  rm -f "$dir/pipe" "$dir/lifeline"
} 2>/dev/null
