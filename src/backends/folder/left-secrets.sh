# shellcheck shell=sh
# clear_tasks SWEEP_DIR INDEX...: does for tasks that have ended what their runners may not have lived to do.
clear_tasks() {
  sweep=$1
  shift
  # The last task to end removes the sweep's secrets, and counts the files in `done` to know that it is the last.
  [ ! -e "$sweep/secrets.sh" ] || { mkdir -p "$sweep/done" && for index do true >"$sweep/done/$index"; done; }
  for index do
    for file in "$sweep.$index"/secrets*.sh; do [ ! -e "$file" ] || rm -f "$file"; done
  done
}
