# shellcheck shell=sh disable=SC2154,SC2016
# The ways to read the files under $base. With $follow_links, a link stands for its file. Needs sha256.

# send_small LENGTH: stdin has that many bytes of paths, each ended by a NUL.
send_small() {
  cd "$base" || exit
  head -c "$1" | COPYFILE_DISABLE=1 xargs -0 sh -c '
    marker=$1 follow=$2 && shift 2
    printf "%s\n" "${marker}tar"
    tar -c${follow:+h}f - "$@"
    printf "%s\n" "${marker}digests"
    for path do
      shift
      [ -L "$path" ] && [ -z "$follow" ] || set -- "$@" "$path"
    done
    [ $# -gt 0 ] || exit 0
    if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
  ' sh "$(mark)" "$follow_links" 2>/dev/null
  return 0
}

# send_large PATH OFFSET
send_large() {
  cd "$base" || exit
  if [ -L "$1" ] && [ -z "$follow_links" ]; then
    readlink -n "$1" | tail -c "+$(($2 + 1))"
    mark digest "$(readlink -n "$1" | sha256)"
    return 0
  fi
  [ -f "$1" ] || return 0
  [ -r "$1" ] || { mark unreadable && return 0; }
  size=$(stat -L -c %s "$1" 2>/dev/null || stat -L -f %z "$1")
  [ "$2" -ge "$size" ] || tail -c "+$(($2 + 1))" "$1" | head -c "$((size - $2))"
  mark digest "$(head -c "$size" "$1" | sha256)"
}
