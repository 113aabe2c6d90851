# shellcheck shell=sh
# build_once FOLDER: returns when this script has the turn to build what FOLDER/ready will stand for,
# and exits if another has built it. The lock is a folder, as that is atomic on every shared disk.
# A folder that the script names in $unfinished is removed when it exits.
build_once() {
  place=$1 unfinished=
  mkdir -p "$place" || cannot_write
  until mkdir "$place/lock" 2>/dev/null; do
    [ ! -e "$place/ready" ] || exit 0
    [ -w "$place" ] || cannot_write
    mark waiting || exit
    # Its holder touches it for as long as it lives.
    if [ -n "$(find "$place/lock" -mmin +1 2>/dev/null)" ]; then rmdir "$place/lock"; else sleep 1; fi
  done
  (while sleep 2 && kill -0 $$ && touch -c "$place/lock" && mark alive; do :; done) 2>/dev/null &
  heartbeat=$!
  trap 'kill "$heartbeat" 2>/dev/null; [ -z "$unfinished" ] || rm -rf "$unfinished"; rmdir "$place/lock" 2>/dev/null' EXIT
  trap 'exit 1' HUP PIPE TERM
  [ ! -e "$place/ready" ] || exit 0
}
