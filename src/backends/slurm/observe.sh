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
  forgotten=
  for_each_job note_if_forgotten
  [ -n "$forgotten" ] || return 0
  mark history "$site"
  # Without a list of states, sacct leaves out jobs that ended while held or waiting for another.
  query sacct "$@" -X -n -P -S "now-${days}days" -E now+1days -s "$ended_states" \
    --name "${forgotten#,}" -o "$history_fields" 2>&1 ||
    mark nohistory "$site" "$?"
  return 0
}

# note_if_forgotten SITE ROOT ID NAME
note_if_forgotten() {
  [ "$1" = "$site" ] || return 0
  if [ "$4" = "$3" ]; then sign="|$3"; else sign=/jobs/$3; fi
  case $queue in *"$sign"*) ;; *) [ -e "$2/jobs/$3/exit" ] || forgotten=$forgotten,$4 ;; esac
}
