# shellcheck shell=sh disable=SC2154,SC2016
# Puts back the project's files that a purge has taken from a job's folder between attempts.
# `canary` is as old as the oldest of them. So while it is there, those that are missing are the job's own doing.

# Takes a listing of the project's files on stdin.
set_canary() {
  echo purge >"$dir/canary" || return
  oldest=$(cut -sd '|' -f 3 | sort -n | sed -n 1p)
  [ -z "$oldest" ] || TZ=UTC0 touch -mt "$(stamp_of "$oldest")" "$dir/canary" 2>/dev/null || true
}

# The paths of `before` that are gone, each ended by a NUL.
list_missing() {
  paths_of <"$dir/before" | xargs -0 sh -c 'for path do [ -e "$path" ] || [ -L "$path" ] || printf "%s\000" "$path"; done' sh
}

# Before another attempt is asked for, as the queue is where a purge is likely to come.
note_removed() (
  [ ! -L "$dir/work" ] && cd "$dir/work/$prefix" || exit 0
  list_missing | cat >"$dir/removed.new" && [ -e "$dir/canary" ] && mv -f "$dir/removed.new" "$dir/removed"
) 2>/dev/null

# Under a prefix, the rest of the repository is in no listing.
is_intact() {
  [ -z "$prefix" ] && [ -e "$dir/before" ] && [ "$(list_missing | cksum)" = "$({ cat "$dir/removed" || true; } 2>/dev/null | cksum)" ]
}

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

put_back() {
  fresh=$dir/mending/copy
  unpack "$fresh" "$dir/work" || return
  [ ! -e "$dir/removed" ] || (cd "$fresh/$prefix" && xargs -0 sh -c '
    rm -f -- "$@" && for path do rmdir -p "${path%/*}" 2>/dev/null || true; done' sh <"$dir/removed") || return
  move_missing "$fresh/$prefix" . >"$dir/mending/paths" || return
  # Of two lines for a path, the later counts.
  [ ! -e "$dir/before" ] || describe <"$dir/mending/paths" >>"$dir/before"
  [ -z "$prefix" ] || move_missing "$fresh" "$dir/work" >>"$dir/mending/paths" || return
  [ ! -s "$dir/mending/paths" ] ||
    say "a purge has taken files from the job's folder. The project's are back, but what earlier attempts wrote may be gone"
  rm -rf "$dir/mending"
}

mend_folder() (
  [ ! -L "$dir/work" ] || exit 0
  mkdir -p "$dir/work/$prefix" && cd "$dir/work/$prefix" || exit
  if [ ! -e "$dir/canary" ]; then
    is_intact || put_back || { echo "(a purge has been through it)" && exit 1; }
    paths_of <"$dir/before" | describe | set_canary || exit
  elif [ -z "$(find "$dir/canary" -atime +6)" ]; then
    exit 0
  fi
  # Most sites go by the last read, and a read leaves the order of the files' times alone.
  { printf '%s\000' "$dir/canary" && paths_of <"$dir/before"; } |
    xargs -0 sh -c 'find "$@" -prune -type f -exec head -c 1 {} +' sh >/dev/null
  true
)
