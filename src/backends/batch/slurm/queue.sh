# shellcheck shell=sh disable=SC2154
# ask_slurm SITE: one squeue for all of the user's jobs there. SITE is "-" for the login node's own cluster.
ask_slurm() {
  site=$1
  if [ "$1" = - ]; then set --; else set -- --clusters="$1"; fi
  mark complaint "$site"
  { queue=$(query squeue "$@" --me --all --noheader --states=all -O "$queue_fields"); } 2>&1 || return 0
  mark queue "$site"
  printf '%s\n' "$queue"

  # Accounting is asked only about jobs that have left the queue and no exit record. Many sites have none.
  names='' numbers=''
  for_each_job note_if_forgotten
  [ -n "$names$numbers" ] || return 0
  mark history "$site"
  { ask_history --name "$names" "$@" && ask_history --jobs "$numbers" "$@"; } 2>&1 || mark nohistory "$site" "$?"
  return 0
}

# ask_history FILTER LIST [SITE_OPTION]
ask_history() {
  [ -n "$2" ] || return 0
  # Without a list of states, sacct leaves out jobs that ended while held or waiting for another.
  query sacct ${3+"$3"} -X -n -P -S "now-${days}days" -E now+1days -s "$ended_states" "$1" "${2#,}" -o "$history_fields"
}

# note_if_forgotten SITE ROOT ID [NATIVE_ID]: the last, which may be empty, is given if the job's name is not its id.
note_if_forgotten() {
  [ "$1" = "$site" ] && [ ! -e "$2/jobs/$3/exit" ] || return 0
  if [ $# -eq 3 ]; then
    case $queue in *"|$3"*) ;; *) names=$names,$3 ;; esac
    return 0
  fi
  number=$4
  [ ! -s "$2/claims/$3" ] || read -r number <"$2/claims/$3"
  case $number in '' | withdrawn) return 0 ;; esac
  case $queue in *"/jobs/$3|"* | *"/jobs/$3/scheduler-"*) ;; *) numbers=$numbers,$number ;; esac
}
