# shellcheck shell=sh disable=SC2154,SC2016,SC2094
# The ways to read the files under $base. Needs digest.sh.

# send_small LENGTH: stdin has that many bytes of paths, each ended by a NUL.
send_small() {
  cd "$base" 2>/dev/null || return 0
  head -c "$1" | COPYFILE_DISABLE=1 xargs -0 sh -c '
    marker=$1 digester=$2 && shift 2
    printf "%s\n" "${marker}tar"
    tar -cf - "$@"
    printf "%s\n" "${marker}digests"
    find "$@" -prune -type f -exec $digester {} +
  ' sh "$(mark)" "$digester" 2>/dev/null
  return 0
}

# send_digests LENGTH: stdin is as for send_small.
send_digests() {
  mark digests
  # shellcheck disable=SC2086
  cd "$base" 2>/dev/null && head -c "$1" | xargs -0 $digester 2>/dev/null
  return 0
}

# The size and time of the file on descriptor 5, whatever has its name by now.
held_version() { stat -L -c '%s %Y %y' "$held" 2>/dev/null || stat -f '%z %m %Fm' <&5; }

is_open_for_writing() {
  for descriptor in /proc/[0-9]*/fd/*; do
    # shellcheck disable=SC3013
    [ "$descriptor" -ef "$held" ] || continue
    case $(ls -ld "$descriptor") in l?w*) return 0 ;; esac
  done
  return 1
} 2>/dev/null

# send_held OFFSET QUIET_SECONDS: the digest's mark also says how old the file is, and what a writer is doing to it.
send_held() {
  first=$(held_version) || exit
  size=${first%% *} time=${first#* } writer=none
  [ "$1" -ge "$size" ] || tail -c "+$(($1 + 1))" <&5 | head -c "$((size - $1))"
  digest=$(head -c "$size" <&6 | $digester)
  age=$(($(date +%s) - ${time%% *}))
  last=$(held_version) waited=$((age > 0 ? age * 5 : 0))
  while [ "$2" -gt 0 ] && [ "$last" = "$first" ] && [ "$waited" -le $(($2 * 5)) ]; do
    sleep 0.2 2>/dev/null || sleep 1
    last=$(held_version) waited=$((waited + 1))
  done
  if [ "$last" != "$first" ]; then
    writer=rewriting
    [ "${last%% *}" -le "$size" ] || [ "$(head -c "$size" <&7 | $digester)" != "$digest" ] || writer=appending
  elif [ "$2" -gt 0 ] && is_open_for_writing; then
    writer=paused
  fi
  mark digest "${digest%% *}" "$writer" "$age"
}

# send_large PATH OFFSET QUIET_SECONDS. The file is held open, so a rename over it does not mix two versions.
send_large() {
  if [ -L "$base/$1" ]; then
    readlink -n "$base/$1" | tail -c "+$(($2 + 1))"
    mark digest "$(readlink -n "$base/$1" | $digester | cut -d ' ' -f 1)"
  elif [ ! -f "$base/$1" ]; then
    case $(LC_ALL=C ls -d "$base/$1" 2>&1) in *'Permission denied') mark unreadable ;; *) mark missing ;; esac
  elif [ ! -r "$base/$1" ]; then
    mark unreadable
  else
    {
      held=/dev/fd/5
      [ -e "$held" ] || held=$base/$1
      send_held "$2" "$3"
    } 5<"$base/$1" 6<"$base/$1" 7<"$base/$1"
  fi
  return 0
}
