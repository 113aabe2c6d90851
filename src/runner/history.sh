# shellcheck shell=sh disable=SC2154
# A job that has moved goes on with the log and the counts of its earlier attempts.

inherit_history() {
  [ ! -e "$dir/started" ] || return 0
  [ -d "$staged/history" ] || return
  # A pod has taken the log already, as `prepare` writes to it. Anything else that is there goes after it.
  [ ! -e "$staged/history/log" ] || [ ! -s "$dir/log" ] || cat "$dir/log" >>"$staged/history/log" || return
  for kept in "$staged"/history/*; do [ ! -e "$kept" ] || mv -f "$kept" "$dir/" || return; done
}
