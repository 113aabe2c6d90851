# shellcheck shell=sh disable=SC2154,SC2016
# Puts back the project's files that a purge has taken from a job's folder between attempts, but none that the job removed.
# `canary` tells the two apart: it is older than all of them, so a purge takes it first.

# set_canary [WRITTEN]: as for `unpack`.
set_canary() {
  echo purge >"$dir/canary" || return
  TZ=UTC0 touch -mt "$(stamp_of $(($(latest_time "${1-}") - 86400)))" "$dir/canary" 2>/dev/null || true
}

# Before another attempt is asked for, as the queue is where a purge is likely to come.
list_removed() (
  [ ! -L "$dir/work" ] && cd "$dir/work/$prefix" || exit 0
  paths_of <"$dir/before" | xargs -0 sh -c 'for path do [ -e "$path" ] || [ -L "$path" ] || printf "%s\000" "$path"; done' sh |
    cat >"$dir/removed.new" && [ -e "$dir/canary" ] && mv -f "$dir/removed.new" "$dir/removed"
) 2>/dev/null

# move_missing FROM TO: moves what TO lacks, and prints those paths, each ended by a NUL.
move_missing() (
  for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    to=$2/${from##*/}
    if [ ! -e "$to" ] && [ ! -L "$to" ]; then
      [ -e "$from" ] || [ -L "$from" ] || continue
      mv "$from" "$to" && printf '%s\000' "$to" || exit
    elif [ -d "$from" ] && [ ! -L "$from" ] && [ -d "$to" ] && [ ! -L "$to" ]; then
      move_missing "$from" "$to" || exit
    fi
  done
)

mend_folder() (
  [ ! -L "$dir/work" ] && { [ -e "$dir/packs/order" ] || [ -e "$dir/checkout" ]; } || exit 0
  if [ ! -e "$dir/canary" ]; then
    fresh=$dir/mending/copy
    mkdir -p "$dir/work/$prefix" && unpack "$fresh" "$dir/work" || exit
    [ ! -e "$dir/removed" ] || (cd "$fresh/$prefix" && xargs -0 rm -f -- <"$dir/removed") || exit
    cd "$dir/work/$prefix" && move_missing "$fresh/$prefix" . >"$dir/mending/paths" || exit
    # Of two lines for a path, the later counts.
    [ ! -e "$dir/before" ] || describe <"$dir/mending/paths" >>"$dir/before"
    [ -z "$prefix" ] || move_missing "$fresh" "$dir/work" >>"$dir/mending/paths" || exit
    [ ! -s "$dir/mending/paths" ] ||
      say "a purge has taken files from the job's folder. The project's are back, but what earlier attempts wrote may be gone"
    rm -rf "$dir/mending" && set_canary "$dir/work" || exit
  fi
  # Most sites go by the last read, and a read leaves the order of the files' times alone.
  [ -n "$(find "$dir/canary" -atime +6)" ] && cd "$dir/work/$prefix" || exit 0
  { printf '%s\000' "$dir/canary" && paths_of <"$dir/before"; } |
    xargs -0 sh -c 'find "$@" -prune -type f -exec head -c 1 {} +' sh >/dev/null 2>&1
  true
)
