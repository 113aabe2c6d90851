# shellcheck shell=sh disable=SC2154
# wait_at_gate FOLDER SECONDS: holds an entrant of a race until a client opens its gate. Needs claim and is_stopping.
# Opening and expiry are claims on one file, so the two sides always agree on which came first.
wait_at_gate() {
  deadline=$(($(date +%s) + $2))
  # Reading the folder makes NFS look again.
  until set -- "$1" "$1"/* && [ -e "$1/gate" ] || is_stopping || [ "$(date +%s)" -ge "$deadline" ]; do
    sleep 0.1 2>/dev/null || sleep 1
  done
  claim "$1/gate" expired && [ "$owner" = open ]
}

# Whether another run has been given a next attempt of the job in $dir.
has_moved() {
  for race_file in "$dir"/after-*; do
    case ${race_file##*/} in *.*) ;; *) [ -s "$race_file" ] && read -r owner <"$race_file" && [ "$owner" != "$id" ] && return ;; esac
  done
  return 1
}
