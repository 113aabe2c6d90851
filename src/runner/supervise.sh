# shellcheck shell=sh disable=SC2154,SC2064
# Runs a node's ranks where there is no srun. All stay in the command's process group, to which the runner sends its
# signals. So each rank gets a signal once, and the shells here only have to outlive it.

sortie_signals='TERM INT HUP USR1 USR2'

# sortie_run_rank LOCAL_RANK COUNT: writes its labelled output to descriptor 4, and its exit status to stdout.
sortie_run_rank() {
  sortie_node_rank "$1" "$2"
  sortie_last=$((WORLD_SIZE - 1))
  {
    # shellcheck disable=SC2086
    trap : $sortie_signals
    (
      exec 2>&1 3>&- 4>&-
      # A background command starts with these ignored.
      trap - INT QUIT
      sortie_start
    )
    echo "$?" >&3
  } 3>&3 2>/dev/null | sh "$sortie_dir/lines.sh" "$(printf "%${#sortie_last}s: " "$RANK")" >&4 3>&- 4>&-
}

# sortie_await_ranks COUNT GRACE: reads the ranks' statuses, and gives the first that is not 0.
sortie_await_ranks() {
  sortie_left=$1 sortie_first=0 sortie_is_signalled=''
  # shellcheck disable=SC2086
  trap 'sortie_is_signalled=yes sortie_was_cut=yes' $sortie_signals
  while [ "$sortie_left" -gt 0 ]; do
    sortie_was_cut=
    if ! read -r sortie_status; then
      [ -z "$sortie_was_cut" ] || continue
      # Something has killed the shell around a rank.
      [ "$sortie_first" -ne 0 ] || sortie_first=137
      break
    fi
    sortie_left=$((sortie_left - 1))
    [ "$sortie_first" -eq 0 ] && [ "$sortie_status" -ne 0 ] || continue
    sortie_first=$sortie_status
    # After a signal from outside, the others may still be saving their work.
    [ -z "$sortie_is_signalled" ] && [ "$sortie_left" -gt 0 ] || continue
    # Its time tells which of several pods failed first, however long the other ranks take.
    true >"$sortie_dir/ended"
    kill -TERM "-$$"
    sortie_kill_later "$2" "$sortie_first" &
    sortie_killer=$!
  done
  [ -z "${sortie_killer-}" ] || kill -KILL "$sortie_killer"
  return "$sortie_first"
}

# sortie_kill_later SECONDS STATUS: the KILL takes these shells too, so the runner gets the status from a file.
sortie_kill_later() {
  # shellcheck disable=SC2086
  trap '' $sortie_signals
  exec </dev/null >/dev/null 2>&1
  sleep "$1"
  echo "$2" >"$sortie_dir/failed-$SORTIE_ATTEMPT"
  kill -KILL "-$$"
}

# sortie_supervise COUNT GRACE: calls sortie_start for each rank. It waits for them, and not for what they leave behind.
sortie_supervise() {
  # shellcheck disable=SC2086
  trap : $sortie_signals
  exec 4>&1
  {
    sortie_index=0
    while [ "$sortie_index" -lt "$1" ]; do
      sortie_run_rank "$sortie_index" "$1" 3>&1 >/dev/null &
      sortie_index=$((sortie_index + 1))
    done
  } 2>/dev/null | sortie_await_ranks "$1" "$2" 4>&-
  exit
}
