# shellcheck shell=sh disable=SC2154,SC2094
# The source's side. Needs common.sh, and read.sh for a file in use.

# send_batch COUNT PATH...: the files end to end, with the mark `next` after each COUNT of them.
send_batch() {
  count=$1 && shift
  prefer_openssl
  { found=$(
    # shellcheck disable=SC2016
    printf '%s\000' "$@" | xargs -0 -n "$count" sh -c 'cat "$@"; printf "%s\n" "$0"' "$(mark next)" >&4 2>/dev/null &
    digests "$@"
    wait
  ); } 4>&1
  mark digests
  printf '%s\n' "$found"
  describe "$@"
}

is_readable() {
  [ ! -f "$1" ] || [ ! -r "$1" ] || return 0
  case $(ls -ldL "$1" 2>&1) in -* | *'Permission denied') mark unreadable ;; *) mark missing ;; esac
  return 1
}

# send_file PATH OFFSET: the digest is of the whole, and is made while the rest is sent.
send_file() {
  is_readable "$1" || return 0
  prefer_openssl
  { found=$(
    sha256 <"$1" &
    if [ "$2" -eq 0 ]; then cat; else dd bs=1048576 skip=$(($2 / 1048576)) 2>/dev/null; fi <"$1" >&4
    wait
  ); } 4>&1
  mark digest "${found%% *}"
  describe "$1"
}

# send_start PATH SIZE: of a file that may be in use. The digest comes second, so it differs if those bytes changed.
send_start() {
  is_readable "$1" || return 0
  prefer_openssl
  head -c "$2" <"$1"
  found=$(head -c "$2" <"$1" | sha256)
  mark digest "${found%% *}"
  describe "$1"
}

tell_of_writer() {
  # shellcheck disable=SC2034
  held=$1
  ! is_open_for_writing || mark open
}
