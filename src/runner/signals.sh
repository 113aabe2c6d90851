# shellcheck shell=sh disable=SC2154,SC2034,SC2086,SC2016
# Gets a signal to each process of the command, $child, exactly once, and waits for those that got it.
# The client puts $signal_targets, the text of signal-targets.awk, before this.

awaited='' groups='' is_heard='' has_steps='' has_written='' witness='' workers='' left_to_trap='' told='' reaper=''

# find_targets HOW SIGNAL: prints the assignments for `deliver`. HOW is `stop`, `warn` or `pass`.
find_targets() {
  cat /proc/[0-9]*/stat 2>/dev/null | LC_ALL=C awk -v leader="$child" -v how="$1" -v signal="$2" -v told="$told" "$signal_targets"
} 2>/dev/null

# aim HOW SIGNAL: sets $targets. Without /proc, that is the command's process group.
aim() {
  targets=-$child groups=-$child is_heard=unknown
  [ "$1" != pass ] || awaited=
  if found=$(trap '' TERM INT HUP USR1 USR2 && find_targets "$@"); then eval "$found"; else awaited=-$child; fi
}

# deliver HOW SIGNAL
deliver() {
  aim "$@"
  for target in $targets; do
    # A command that has only just been started has no group yet.
    kill "-$2" "$target" || [ "$target" != "-$child" ] || [ "$1" != stop ] || kill -TERM "$child"
  done
  [ "$1" != stop ] || [ -z "$workers" ] || stop_workers_later
} 2>/dev/null

# A program may wait for its workers to end before it saves, so they are spared for only half of the grace.
stop_workers_later() {
  (
    trap '' TERM INT HUP USR1 USR2
    # In short steps, so that nothing long outlives the job.
    left=$grace
    while [ "$left" -gt 0 ] && kill -0 $$; do sleep 1; left=$((left - 2)); done
    [ "$left" -gt 0 ] || kill -TERM $workers
  ) </dev/null >/dev/null 7>&- 8>&- 9>&- &
  reaper=$!
}

kill_command() { for target in ${groups:-${child:+-$child}}; do kill -KILL "$target"; done; } 2>/dev/null

# wait_for PID: sets $code. A trap ends `wait` early, so it may take several.
wait_for() {
  while
    trapped=
    wait "$1"
    code=$?
    [ -n "$trapped" ] && kill -0 "$1"
  do :; done
  # The process and the signal may have come at once: `wait` then gave the signal's status.
  if [ -n "$trapped" ]; then
    wait "$1"
    again=$?
    [ "$again" -eq 127 ] || code=$again
  fi
} 2>/dev/null

is_alive() {
  kill -0 "$1" || return
  [ -e "/proc/$1/stat" ] || return 0
  read -r state <"/proc/$1/stat" && case ${state##*) } in Z*) return 1 ;; esac
} 2>/dev/null

# A signal ends a shell at once, while the program that it started may still be saving its work.
await_signalled() {
  for process in $awaited; do
    while is_alive "$process"; do sleep 0.1 2>/dev/null || [ $? -gt 128 ] || sleep 1; done
  done
}

# Some Slurm sites signal every process themselves, and most only a step's first. The witness dies at the former.
start_witness() {
  command -v setsid >/dev/null || return 0
  setsid sleep 2000000000 </dev/null >/dev/null 2>&1 7>&- 8>&- 9>&- &
  witness=$!
}

# relay HOW SIGNAL: delivers a signal from outside, unless all have had it.
relay() {
  [ -z "$witness" ] || sleep 0.1 2>/dev/null
  if [ -n "$witness" ] && ! is_alive "$witness"; then aim "$@" && start_witness; else deliver "$@"; fi
}

# note_unheard SIGNAL: once the command has ended after a warning, and before any other signal.
note_unheard() {
  [ -z "$is_heard" ] && [ "$code" -ne 0 ] || return 0
  # This tells the runner that the command had not saved by itself either.
  [ -n "$has_written" ] || true >"$dir/unheard"
  echo "sortie: the warning before the time limit killed the command, which has no handler for $1 to save its work."
}
