# shellcheck shell=sh disable=SC2154,SC2034,SC1091,SC2030,SC2031
# What a pod does once its command has ended.

# has_concluded RANK_FOLDER... Kueue may evict a Job between its command's end and the kubelet's report of that. The next
# pod then has only to repeat the report. Ranks start again together if one of them was cut short.
# shellcheck disable=SC3013
has_concluded() (
  for peer; do [ ! -e "$peer/cancelled" ] || exit 0; done
  [ $# -eq "$ranks" ] && read -r attempt code cause _ <"$dir/exit" || exit
  for peer; do
    read -r _ _ its_cause _ <"$peer/exit" && { [ "$its_cause" = exit ] || [ "$its_cause" = timeout ]; } || exit
    # A peer that was cut short may have run again already.
    [ "$code" -eq 0 ] || [ ! "$peer/started" -nt "$dir/exit" ] || exit
  done
  case $cause:$code:$retries in
    timeout:*) [ -z "$requeues" ] || [ -e "$dir/given-up" ] ;;
    exit:0:* | *:0) ;;
    *)
      # The Job's own count leaves out a pod that was evicted.
      grep -q "^$attempt " "$dir/failures" || echo "$attempt $code" >>"$dir/failures"
      [ "$(($(wc -l <"$dir/failures")))" -gt "$retries" ]
      ;;
  esac
) 2>/dev/null

# A pod with no workspace takes its files with it. Sets $outputs_are to none, held or dropped.
offer_outputs() {
  [ -e "$dir/ready" ] || return 0
  if [ ! -s "$dir/outputs" ]; then
    written=$(. "$dir/job.sh" && . "$dir/folder.sh" && list_written 2>/dev/null) && [ -z "$written" ] && return
  fi
  if [ "$hold" -gt 0 ] && [ "$cause" != signal ]; then outputs_are=held; else outputs_are=dropped; fi
}

# hold_for_client EXIT_RECORD. The client touches a file as it reads, so the wait is counted from its last sign of life.
hold_for_client() {
  stopped='' waited=0
  while [ -z "$stopped" ] && [ "$waited" -lt "$hold" ] && [ ! -e "$scratch/released" ]; do
    pause 1
    # Log rotation may take the record, and nothing else shows that this pod's job is over.
    marker end "$1"
    waited=$((waited + 1))
    if [ -e "$scratch/wanted" ]; then waited=0 && rm -f "$scratch/wanted"; fi
  done
}

has_few_outputs() {
  [ -e "$dir/outputs" ] && awk -F '|' '{ total += $2 } END { exit !(total <= 8388608 && NR <= 1000) }' "$dir/outputs"
}

# linger EXIT_RECORD: gives a client that is waiting two seconds to come for a few small files, which spares it a helper pod.
linger() {
  if [ -z "$stopped" ] && has_few_outputs; then
    printf %s "$1" >"$scratch/exit.new" && mv "$scratch/exit.new" "$scratch/exit"
    quiet=0 ticks=0
    while [ -z "$stopped" ] && [ "$ticks" -lt 100 ]; do
      if [ -e "$scratch/wanted" ]; then quiet=0 && rm -f "$scratch/wanted"; fi
      # It fails while a client's script is in there.
      if [ "$quiet" -ge 10 ] || [ "$ticks" -ge 50 ]; then ! rmdir "$scratch/visits" 2>/dev/null || break; fi
      pause 0.2
      quiet=$((quiet + 1)) ticks=$((ticks + 1))
    done
  fi
}

is_volume_full() { df -Pk "$root" 2>/dev/null | awk 'NR == 2 && $4 < 1024 { full = 1 } END { exit !full }'; }

# A client follows one log across a job's moves, so that of the earlier attempts must be there before the pod adds to it.
take_earlier_log() { [ -s "$dir/log" ] || [ ! -e "$root/staged/$job/history/log" ] || mv -f "$root/staged/$job/history/log" "$dir/log"; }

# The Job of a run that may move does not know when to stop, so the pod fails it for good.
heed_moves() {
  if has_moved; then
    cause=moved problem=''
  elif [ "$cause" = spent ] || [ -e "$dir/concluded" ]; then
    requeues='' recalled=yes problem="last${problem:+ $problem}"
  fi
}
