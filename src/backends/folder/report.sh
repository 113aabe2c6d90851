# shellcheck shell=sh
# report_job ROOT ID: what the job's files say. It starts no process in the usual case, as it runs for many jobs.
report_job() {
  mark job "$2"
  [ -d "$1/claims" ] || mark noroot
  owner='' shown=''
  if [ -s "$1/claims/$2" ] && read -r owner <"$1/claims/$2"; then mark claim "$owner"; fi
  # Reading the folder makes NFS look again.
  for file in "$1/jobs/$2"/*; do
    case ${file##*/} in
      sending | started | exit) read -r line <"$file" && mark "${file##*/}" "$line" && shown="$shown ${file##*/}" ;;
      claim) read -r owner <"$file" && mark claim "$owner" ;;
      metrics) mark metrics && while IFS= read -r line || [ -n "$line" ]; do printf '%s\n' "$line"; done <"$file" ;;
      failures) while read -r line _; do mark failed "$line"; done <"$file" ;;
      resubmitted-*) read -r line <"$file" && [ "$line" = "$owner" ] && mark resubmitted "${file##*-}" ;;
      after-*.*) ;;
      after-*) read -r line <"$file" && if [ "$line" = "$2" ]; then mark kept "${file##*-}"; else mark moved; fi ;;
      cancelled) mark cancelled ;;
      waiting | given-up | concluded) mark "${file##*/}" ;;
      "scheduler-$owner.log") [ ! -s "$file" ] || { mark scheduler && tail -c 2000 "$file"; } ;;
    esac
  done 2>/dev/null
  case $shown in *exit*) ;; *started*) ! is_on_fuse "$1" || mark cached ;; esac
  return 0
}

# is_on_fuse ROOT: unlike NFS, such a disk cannot be made to look again.
is_on_fuse() {
  [ "${typed_root-}" = "$1" ] || typed_root=$1 root_type=$(stat -f -c %t "$1" 2>/dev/null)
  [ "$root_type" = 65735546 ]
}

# renew_waiting FILE...: has each job whose renew.sh is a day old renew its files. One process looks at all.
renew_waiting() {
  find "$@" -prune -mtime +0 | while IFS= read -r file; do
    # shellcheck disable=SC1090,SC1091
    (dir=${file%/*} && . "$dir/unpack.sh" && . "$file" && renew_job) </dev/null
  done
  return 0
} >/dev/null 2>&1
