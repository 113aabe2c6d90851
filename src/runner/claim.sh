# shellcheck shell=sh disable=SC2034
# claim FILE NAME: tries to make NAME the one owner of a job, and sets $owner to whoever is.
claim() {
  owner=
  draft=$1.$2.$$
  # A purge takes empty folders.
  case ${1%/*} in */claims) [ -d "${1%/*}" ] || mkdir "${1%/*}" 2>/dev/null ;; esac
  if [ ! -e "$1" ] && echo "$2" >"$draft"; then
    # The second way is for disks that have no hard links.
    ln "$draft" "$1" 2>/dev/null || [ -e "$1" ] || (set -C && echo "$2" >"$1") 2>/dev/null
  fi
  rm -f "$draft"
  # The second way shows another's claim empty at first, and a disk may cache that.
  for _ in 1 2 3 4 5; do if [ -e "$1" ] && [ ! -s "$1" ]; then sleep 1; fi; done
  # NFS can report a link as failed that it made, so only the file's content counts.
  [ -s "$1" ] && read -r owner <"$1"
}
