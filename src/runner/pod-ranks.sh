# shellcheck shell=sh disable=SC2154,SC2034
# Which of a job's pods this is. Of several, each goes by the name ID.RANK.

print_point() { cat "$here"/points.[0-9]* | sed -n "$((JOB_COMPLETION_INDEX + 1)){p;q;}"; }

# A sweep's task is a job of one pod, named ID.INDEX.
task=
if [ "$tasks" -gt 0 ]; then
  task=$JOB_COMPLETION_INDEX
  # Any other index is a filler, which has only to succeed.
  [ "$task" -ge 0 ] && [ "$task" -lt "$tasks" ] || exit 0
  # An array's points are its ids, and those of a run with only some tasks start with their indices.
  point=$(print_point)
  case $point in ': '*) task=${point#: } && task=${task%% *} ;; esac
  id=$id.$task
fi

job=$id rank=0 first_node='' is_guest=''
if [ "$ranks" -gt 1 ]; then
  # The training operator gives a rank and the master's name itself.
  [ -n "${JOB_COMPLETION_INDEX-}" ] || first_node=$MASTER_ADDR
  export JOB_COMPLETION_INDEX="${JOB_COMPLETION_INDEX:-${PET_NODE_RANK:-$RANK}}"
  rank=$JOB_COMPLETION_INDEX id=$id.$JOB_COMPLETION_INDEX
fi
operators_master=$first_node
[ -z "$root_per_rank" ] || root=$root-$rank
dir=$root/jobs/$job
# On a workspace that the user named, the other ranks work in the first one's folder, and have only a log and a record of their own.
if [ -n "$keeps_files" ] && [ -z "$root_per_rank" ] && [ "$rank" -gt 0 ]; then is_guest=yes dir=$root/jobs/$id; fi

join_first_rank() {
  problem="rank 0 could not make the job's folder."
  # Reading the folder makes NFS look again.
  until set -- "$root/jobs/$job"/* && [ -e "$root/jobs/$job/ready" ]; do
    [ -z "$stopped" ] && [ ! -e "$root/jobs/$job/exit" ] || return 1
    pause 0.2
  done
  problem=
  mkdir -p "$dir" || return
  for file in $files; do cat "$here/$file".[0-9]* >"$dir/$file" || return; done
  echo outputs=none >>"$dir/job.sh" && ln -sfn "../$job/work" "$dir/work"
}

can_resolve() { { command -v getent || command -v nslookup; } >/dev/null; }

# resolves NAME: fails too if the image has no way to tell.
resolves() {
  if command -v getent >/dev/null; then getent hosts "$1"; else nslookup -type=a "$1"; fi >/dev/null 2>&1
}

# busybox's nslookup does not search the pod's domains.
in_full() {
  domain=$(awk '$1 == "search" { print $2 }' /etc/resolv.conf 2>/dev/null)
  case $1 in *.svc.* | localhost) echo "$1" ;; *) echo "$1${domain:+.$domain}" ;; esac
}

# await SECONDS COMMAND...: until the command succeeds, the time is up, or the pod is told to go.
await() {
  deadline=$(($(date +%s) + $1))
  shift
  until "$@" || [ -n "$stopped" ] || [ "$(date +%s)" -ge "$deadline" ]; do pause 0.5; done
}

# Sets $first_node, and gives its name a while to resolve, for the sake of programs that try only once.
# Not for long, since the name also goes when rank 0 has ended.
find_first_rank() {
  first_node=$(in_full "${first_node:-$native_name-0.$job}")
  [ "$rank" -gt 0 ] && can_resolve || return 0
  await 30 resolves "$first_node"
}

# The operator ends a job when its master has ended, workers and all, so the master waits for them.
# A worker's name resolves only while it runs: one that has never been seen may be yet to start.
worker_runs() { resolves "$(in_full "$native_name-worker-$(($1 - 1))")"; }
worker_ranks() { awk -v ranks="$ranks" 'BEGIN { for (rank = 1; rank < ranks; rank++) print rank }'; }
all_workers_seen() { for worker in $(worker_ranks); do [ -e "$scratch/seen-$worker" ] || return; done; }

look_out_for_workers() {
  [ -n "$operators_master" ] && [ "$rank" -eq 0 ] && can_resolve || return 0
  for worker in $(worker_ranks); do
    { until worker_runs "$worker"; do sleep 1; done && : >"$scratch/seen-$worker"; } >/dev/null 2>&1 &
  done
}

end_in_order() {
  [ -n "$operators_master" ] && can_resolve || return 0
  if [ "$rank" -gt 0 ]; then
    # After a brief command, the master has yet to see this worker.
    await 120 worker_runs "$rank"
    pause 3
  else
    await 600 all_workers_seen
    for worker in $(worker_ranks); do
      while [ -z "$stopped" ] && worker_runs "$worker"; do pause 0.5; done
    done
  fi
}

# with_ranks FUNCTION: gives it the folder of each rank that is on this pod's volume.
with_ranks() {
  if [ "$ranks" -eq 1 ]; then "$1" "$dir"; elif [ -n "$root_per_rank" ]; then "$1" "${root%-*}"-*/jobs/"$job"; else "$1" "$root/jobs/$job".*; fi
}

failed_first() (
  for peer; do
    shift
    { read -r _ its_code _ <"$peer/exit" && [ "$its_code" = 0 ]; } || set -- "$@" "$peer/ended"
  done
  [ "$dir/ended" = "$(stat -c '%y|%n' "$dir/ended" "$@" | awk -F '|' 'NR == 1 || $1 < least { least = $1; file = $2 } END { print file }')" ]
) 2>/dev/null

# The first pod to fail has the others deleted, records and all. A rank may take seconds to wind up, and its peers crash
# meanwhile. So a pod ends a fixed time after its command did, or later if it knows that it was not the first.
fail_in_order() {
  if is_stopping || with_ranks failed_first; then delay=5; else delay=15; fi
  # After an eviction, the first one's pod has to start before it can tell.
  [ "$recalled:$delay" != yes:15 ] || pause 300
  # Beside the other file, as a file server has a clock of its own.
  true >"$dir/now"
  pause "$(awk -v ended="$(time_of "$dir/ended")" -v now="$(time_of "$dir/now")" -v delay="$delay" \
    'BEGIN { left = ended + delay - now; printf "%.2f", (left < 0 ? 0 : left > delay ? delay : left) }')"
}
