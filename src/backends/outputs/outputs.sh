# shellcheck shell=sh disable=SC2154,SC1091,SC2016
# The ways to read the outputs of the job in $dir.

if [ ! -e "$dir/job.sh" ]; then
  mark nofolder
  exit 0
fi
. "$dir/job.sh"
. "$dir/folder.sh"
base=$dir/work/$prefix

# A finished job made its own list, on a node that had seen all of its files.
send_listing() {
  mark listing
  if [ -e "$dir/exit" ] && [ -e "$dir/outputs" ]; then
    cat "$dir/outputs"
    # Other jobs write to a workdir too.
    if [ -L "$dir/work" ]; then mark present && list_outputs; fi
  elif [ -e "$dir/ready" ] && [ -d "$dir/work" ]; then
    list_outputs
  fi
}

# send_small LENGTH: stdin has that many bytes of paths, each ended by a NUL.
send_small() {
  cd "$base" || exit
  head -c "$1" | COPYFILE_DISABLE=1 xargs -0 sh -c '
    marker=$1 && . "$2/folder.sh" && shift 2
    printf "%s\n" "${marker}tar"
    tar -cf - "$@"
    printf "%s\n" "${marker}digests"
    for path do
      shift
      [ -L "$path" ] || set -- "$@" "$path"
    done
    [ $# -eq 0 ] || sha256 "$@"
  ' sh "$(mark)" "$dir" 2>/dev/null
  return 0
}

# send_large PATH OFFSET
send_large() {
  cd "$base" || exit
  if [ -L "$1" ]; then
    readlink -n "$1" | tail -c "+$(($2 + 1))"
    mark digest "$(readlink -n "$1" | sha256)"
    return 0
  fi
  [ -f "$1" ] || return 0
  [ -r "$1" ] || { mark unreadable && return 0; }
  size=$(describe "$1" | cut -d '|' -f 2)
  [ "$2" -ge "$size" ] || tail -c "+$(($2 + 1))" "$1" | head -c "$((size - $2))"
  mark digest "$(head -c "$size" "$1" | sha256)"
}
