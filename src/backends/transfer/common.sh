# shellcheck shell=sh disable=SC2154,SC2086
# What both ends of a transfer do. Paths start with "./". Needs digest.sh, $base and $follow.

export LC_ALL=C TZ=UTC0
unset CDPATH TAR_OPTIONS
# No path holds "//", so that ends a record.
if stat -c %s / >/dev/null 2>&1; then
  stat_flag=-c stat_format='%f|%s|%Y|%i %Z %y %z|%n//'
else
  stat_flag=-f stat_format='%Xp|%z|%m|%i %c %Fm %Fc|%N//'
fi

# fail CAUSE FIX
fail() { printf '%s\nfix: %s\n' "$1" "$2" >&2; exit 1; }

enter_base() {
  cd "$base" 2>/dev/null || fail "$base is not a folder that you can enter." "Check the path and its permissions."
}

# each COMMAND PATH...: runs the command on as many of the paths at once as it can take.
each() {
  command=$1 && shift
  [ $# -eq 0 ] || printf '%s\000' "$@" | xargs -0 $command
}

start_listing() { mark listing "$(date +%s)" "${is_here-}"; }

# describe PATH...: leaves out those that are not there.
describe() {
  start_listing
  [ $# -eq 0 ] || printf '%s\000' "$@" | xargs -0 stat ${follow:+-L} $stat_flag "$stat_format" 2>/dev/null
  return 0
}

# describe_tree PRUNING...: all under this folder.
describe_tree() {
  start_listing
  if [ -n "$follow" ]; then
    # Other finds see for themselves that a link leads to a folder above it.
    case $(find --help 2>&1) in *BusyBox*)
      # shellcheck disable=SC2016
      set -- "$@" -type d -exec sh -c 'up=$0; while [ -L "$0" ] && [ "$up" != . ]; do
        up=${up%/*}; [ ! "$up" -ef "$0" ] || exit 0; done; exit 1' {} \; -prune -o
      ;;
    esac
    set -- -L . "$@" \( -type f -o -type d \)
  else
    set -- . "$@"
  fi
  { said=$(find "$@" -exec stat ${follow:+-L} $stat_flag "$stat_format" {} + 2>&1 >&4); } 4>&1 || said=${said:-find failed}
  mark complaints
  printf %s "$said"
}

# openssl uses the processor's SHA instructions, and is then five times as fast as most builds of sha256sum.
prefer_openssl() {
  case $(openssl dgst -sha256 -r </dev/null 2>/dev/null) in e3b0c442*) digester='openssl dgst -sha256 -r' ;; esac
}

# digests PATH...: a line for each file that can be read. Programs print odd names in odd ways, so those go by number.
digests() {
  for path do
    case $path in *[[:cntrl:]\\]*) ;; *) printf '%s\000' "$path" ;; esac
  done | xargs -0 $digester
  number=0
  for path do
    case $path in *[[:cntrl:]\\]*) found=$(sha256 <"$path") && echo "${found%% *}  $number" ;; esac
    number=$((number + 1))
  done
} 2>/dev/null

send_digests() {
  prefer_openssl
  mark digests
  digests "$@"
}

send_links() {
  for path do
    mark link
    readlink -n "$path" 2>/dev/null
  done
  return 0
}
