#!/bin/sh
# shellcheck disable=SC1091,SC2154,SC2030,SC2031
# A pod's command: builds the job's folder from the Secrets beside this file, runs the runner, and tells how it ended.

# A sweep's Job may have fillers ahead of its tasks.
[ -z "${SORTIE_FIRST_INDEX-}" ] || JOB_COMPLETION_INDEX=$((JOB_COMPLETION_INDEX - SORTIE_FIRST_INDEX))
unset SORTIE_FIRST_INDEX
sortie_inherited=$(export -p)
here=${0%/*}
. "$here/pod-settings.sh"
. "$here/pod-end.sh"
attempt=1 code=125 cause=setup runner='' stopped='' recalled='' outputs_are=none
termination_log=/dev/termination-log turn='' heading=''
[ ! -e "$here/pod-turn.sh" ] || { . "$here/pod-turn.sh" && take_turn; }
. "$here/pod-ranks.sh"
. "$here/claim.sh"
. "$here/gate.sh"

# The client finds these lines in the pod's log, and hides them. With a workspace it reads the log from there.
marker() { [ -n "$keeps_files" ] || print_marker "$@"; }
print_marker() { printf '\036sortie:%s %s\n' "$id" "$*"; }

say() { printf 'sortie: %s\n' "$*" | tee -a "$dir/log" 2>/dev/null; }

# pause SECONDS: a sleep that a signal can end.
pause() {
  sleep "$1" &
  wait $!
} 2>/dev/null

# lists NUMBER: whether it is in the ranges on stdin, such as `0-3,7`.
lists() {
  tr , '\n' | awk -F - -v number="$1" '/^[0-9]/ && $1 + 0 <= number + 0 && number + 0 <= $NF + 0 { found = 1 } END { exit !found }'
}

# A client lists tasks before it can be sure that they have not started, so one that has had a pod goes on.
is_taken_back() {
  set -- "$here"/taken-*
  [ -e "$1" ] && [ ! -d "$dir" ] && cat "$@" | lists "$JOB_COMPLETION_INDEX" &&
    ! cat "$here"/begun-* 2>/dev/null | lists "$JOB_COMPLETION_INDEX"
}

# The Secret may lag, so the client lists them on the workspace too. This is read once the task's folder is there.
is_barred() {
  set -- "$root/claims/${job%%.*}".taken-*
  [ -e "$1" ] && [ ! -e "$dir/started" ] && cat "$@" | lists "$JOB_COMPLETION_INDEX"
}

record_taken_back() { printf '%ssortie 1 143 takenback %s 0 0 none\n' "$heading" "$(date +%s)" >"$termination_log"; }

is_stopping() { [ -n "$stopped" ]; }

# Each pod has a gate of its own. Those that come after a win find word of it in a Secret, or on the workspace.
pass_gate() {
  [ -n "$gate_seconds" ] && [ ! -e "$here/won" ] && [ ! -e "$root/jobs/$job/started" ] || return 0
  wait_at_gate "$scratch" "$gate_seconds"
}

# A status query reads the log's last line, so a pod that waits for its folder can say so.
tell_upload() { [ "$1" = "${upload_is-}" ] || { upload_is=$1 && print_marker upload "$1"; }; }

# The client streams a large snapshot in. The wait is counted only while no upload is under way.
await_pack() {
  waited=0
  until [ -e "$root/packs/$1" ]; do
    [ -z "$stopped" ] && [ "$waited" -lt $((upload_wait * 5)) ] || return 1
    for incoming in "$root"/incoming/*; do [ -e "$incoming" ] || waited=$((waited + 1)); done
    if [ -e "$incoming" ]; then tell_upload receiving; elif [ "$waited" -ge 10 ]; then tell_upload unsent; fi
    pause 0.2
  done
  tell_upload received
}

build_folder() {
  new=$root/incoming-$id
  rm -rf "$new" && mkdir -p "$new/packs" || return
  for file in $files; do cat "$here/$file".[0-9]* >"$new/$file" || return; done
  # busybox's sed does not tell of a full disk.
  [ -z "$task" ] || print_point | cat >"$new/point.sh" || return
  [ -z "$has_snapshot" ] || : >"$new/packs/order"
  for pack in $packs; do
    if [ -e "$here/$pack.000" ]; then
      cat "$here/$pack".[0-9]* >"$new/packs/$pack"
    elif await_pack "$pack"; then
      { ln "$root/packs/$pack" "$new/packs/" 2>/dev/null || cp "$root/packs/$pack" "$new/packs/"; } && touch -c "$new/packs/$pack"
    else
      problem="the job's folder was never uploaded. A large one needs the client until the pod starts, or a workspace."
      return 1
    fi || return
    echo "$pack" >>"$new/packs/order"
  done
  if command -v find_workdir >/dev/null; then
    workdir=$(find_workdir && printf %s "$workdir") && [ -d "$workdir" ] && ln -s "$workdir" "$new/work" || {
      problem="the pod has no folder ${workdir:-for workdir}. Is its volume mounted?"
      return 1
    }
  fi
  [ -z "$is_array" ] || link_array_folder || return
  mv "$new" "$dir"
}

# A sweep has one record for all its tasks. The job runs without it too.
keep_record() {
  whole=$root/jobs/${job%%.*} draft=$root/incoming-$id.record
  [ -e "$here/job-record.json.000" ] && [ ! -e "$whole/job-record.json" ] || return 0
  mkdir -p "$whole" && cat "$here"/job-record.json.[0-9]* >"$draft" && mv -f "$draft" "$whole/job-record.json" || rm -f "$draft"
} 2>/dev/null

# The tasks of an array work in one folder beside their own.
link_array_folder() {
  mkdir -p "${dir%.*}" || return
  if [ -L "$new/work" ]; then
    ln -sn "$workdir" "${dir%.*}/work" 2>/dev/null || [ -L "${dir%.*}/work" ]
  else
    ln -sn "../$id/packs" "${dir%.*}/packs" 2>/dev/null
    ln -s "../${id%.*}/work" "$new/work"
  fi
}

# Finds out why the folder could not be made, as a volume may be full, another user's, or lack symbolic links.
explain_volume() {
  trial=$root/trial-$id
  if is_volume_full; then
    problem="the volume of $root is full. Set a larger workspace_size, or free some room."
  elif ! mkdir -p "$trial"; then
    problem="uid $(id -u) cannot write to $root. Set uid, gid or fs_group to fit the volume."
  elif ! ln -sf . "$trial/link"; then
    problem="the volume of $root has no symbolic links, which a job needs. Set another workspace or workspace_class."
  else
    problem="uid $(id -u) could not make the job's folder in $root. The pod's log says why."
  fi
  rm -rf "$trial"
} 2>/dev/null

make_ready() {
  problem=
  mkdir -p "$root/jobs" "$root/claims" "$root/packs" || return
  # Others' pods may mount a claim that the user named.
  [ "$access" != owner ] || [ -e "$root/shared" ] || chmod go-rwx "$root" 2>/dev/null
  [ -s "$root/format" ] || echo "$format" >"$root/format" || return
  read -r found <"$root/format"
  [ "${found:-$format}" = "$format" ] || { problem="$root has format $found. Upgrade sortie." && return 1; }
  for tool in ${packs:+tar gzip xargs sha256sum} dd find stat awk tee; do
    command -v "$tool" >/dev/null || { problem="the image has no $tool, which a job needs. Add it, or busybox." && return 1; }
  done
  if [ -n "$is_guest" ]; then join_first_rank; else [ -d "$dir" ] || build_folder; fi || return
  keep_record
  take_earlier_log || return
  [ -e "$root/jobs/$id" ] || ln -s "$job" "$root/jobs/$id" || return
  for source in ${from:+"$source_mount/root/jobs/$from" "$source_mount/root-0/jobs/$from"}; do
    [ ! -d "$source" ] || [ -e "$root/jobs/$from" ] || ln -sn "$source" "$root/jobs/$from" 2>/dev/null
  done
  # Links, so that no secret is written to the workspace.
  ln -sf "$here/secrets.sh" "$dir/secrets.sh" && ln -sf "$scratch/environment" "$dir/secrets-$rank.sh" || return
  [ -e "$dir/prepare.sh" ] || return 0
  problem="prepare failed."
  { sh "$dir/prepare.sh" "$dir" 2>&1 || : >"$scratch/unprepared"; } | tee -a "$dir/log" &
  wait $!
  [ ! -e "$scratch/unprepared" ]
}

run() {
  [ "$ranks" -eq 1 ] || find_first_rank
  look_out_for_workers
  (
    set -- "$HOME" "$USER" sh "$dir/runner.sh" "$dir" "$first_node"
    # Undoes any clash between this script's variables and the container's own.
    command eval "$sortie_inherited" 2>/dev/null
    HOME=$1 USER=$2
    shift 2
    exec "$@"
  ) &
  runner=$!
  [ -z "$stopped" ] || kill -TERM "$runner"
  while
    wait "$runner"
    code=$?
    kill -0 "$runner" 2>/dev/null
  do :; done
  runner='' cause=exit
}

read_end() {
  [ ! -e "$dir/exit" ] || read -r attempt code cause _ _ log_is <"$dir/exit"
  # Without a workspace, the log that counts is the pod's own.
  [ -n "$keeps_files" ] || return 0
  problem=${log_is-}
  [ "$cause" = setup ] || [ "$code$problem" = 0 ] || ! is_volume_full || problem="${problem:+$problem }full"
  [ ! -e "$dir/given-up" ] || requeues='' problem="${problem:+$problem }given-up"
}

# The kernel may have killed only a child, which Kubernetes does not always report.
ran_out_of_memory() {
  grep -qs '^oom_kill [1-9]' /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control || [ -e "$dir/oom-$attempt" ]
}

# time_of FILE. With the fraction of a second, where stat gives it: of ranks that fail, it tells which was first.
time_of() {
  stamp=$(stat -c '%Y %y' "$1" 2>/dev/null) || stamp=$(date +%s)
  case $stamp in *.*) fraction=${stamp#*.} ;; *) fraction=0 ;; esac
  echo "${stamp%% *}.${fraction%% *}"
}

trap 'stopped=yes; [ -z "$runner" ] || kill -TERM "$runner" 2>/dev/null' TERM INT
trap '[ -z "$runner" ] || kill -USR1 "$runner"' USR1
trap '[ -z "$runner" ] || kill -USR2 "$runner"' USR2
[ -z "$turn" ] || begin_turn
if [ -n "$task" ] && grep -qsx -e all -e "$task" "$here/skip"; then : >"$scratch/cancelled"; fi
if [ -n "$task" ] && is_taken_back; then
  record_taken_back
  exit 143
fi
echo $$ >"$scratch/pid"
[ -z "$lingers" ] || mkdir -p "$scratch/visits"
[ ! -e "$scratch/cancelled" ] || stopped=yes
marker start

# Under an arbitrary uid there is no account, and no home that it can write.
if [ "${HOME:-/}" = / ] || [ ! -w "$HOME" ]; then
  export HOME="$scratch/home"
  mkdir -p "$HOME"
fi
[ -n "${USER-}" ] || USER=$(id -un 2>/dev/null) || USER=sortie
export USER

if has_moved; then
  cause=moved
elif [ -n "$keeps_files" ] && with_ranks has_concluded; then
  : >"$scratch/passed"
  look_out_for_workers
  cause=signal recalled=yes
  read_end
  if [ "$cause" = signal ] || [ -e "$dir/cancelled" ]; then cause=cancel; fi
  [ "$cause" = setup ] || ! read -r _ began 2>/dev/null <"$dir/started" || problem="${problem:+$problem }began=$began"
elif ! pass_gate; then
  problem='' cause=gate
  [ -z "$stopped" ] || cause=signal
elif : >"$scratch/passed" && make_ready && [ -z "$stopped" ]; then
  if [ -n "$task" ] && is_barred; then
    rm -rf "$dir"
    record_taken_back
    exit 143
  fi
  problem=
  run
  read_end
elif [ -n "$stopped" ]; then
  problem='' cause=signal
else
  [ -n "$problem" ] || explain_volume
  mkdir -p "$dir" 2>/dev/null && take_earlier_log
  say "$problem"
fi

heed_moves
[ "$code" -eq 0 ] || [ "$cause" != exit ] || ! ran_out_of_memory || cause=oom
[ "$cause" != signal ] || [ ! -e "$scratch/cancelled" ] || cause=cancel
# The runner's record lacks these causes, and a later pod may need them.
case $cause in cancel) true >"$dir/cancelled" ;; oom) true >"$dir/oom-$attempt" ;; esac 2>/dev/null
[ -n "$keeps_files" ] || offer_outputs
# Other ranks may still write to the shared folder, so the client lists it itself.
[ -z "$keeps_files" ] || [ "$ranks" -eq 1 ] || [ -n "$root_per_rank" ] || rm -f "$dir/outputs"
size=$(wc -lc 2>/dev/null <"$dir/log") || size='0 0'
# shellcheck disable=SC2086
set -- "$attempt" "$code" "$cause" "$(time_of "$dir/ended")" $size "$outputs_are"
printf '%ssortie %s\n%s' "$heading" "$*" "$problem" >"$termination_log"
# The whole message may have 4 KiB.
if [ -s "$dir/metrics" ] && [ "$(wc -c <"$dir/metrics")" -le 3500 ]; then { printf '\036' && cat "$dir/metrics"; } >>"$termination_log"; fi
marker end "$*${problem:+ $(printf %s "$problem" | tr '\n' ' ')}"
[ "$outputs_are" != held ] || hold_for_client "$*"
[ -z "$lingers" ] || linger "$*${problem:+ $problem}"

[ -z "$turn" ] || end_turn
[ "$code" -ne 0 ] || end_in_order
case $ranks:$code:$cause in 1:* | *:0:*) ;; *:exit | *:oom) fail_in_order ;; esac
# A failed pod makes the Job delete the others, logs and all. After these causes, the others end by themselves.
case $ranks:$cause in 1:*) ;; *:timeout | *:cancel) exit 0 ;; esac
# Where any failure would be retried, one that is final must not look like a failure.
case " $hidden_causes " in *" $cause "*) exit 0 ;; esac
# The Job does not retry after 124, 125 or 143, and may take 75 for a preemption and 76 for a requeue.
# The command's own codes must not pass for those.
case $recalled:$cause:$code in yes:exit:[!0]* | yes:oom:*) exit 125 ;; esac
case $cause:$code in
  timeout:*) if [ -n "$requeues" ]; then exit 76; else exit 124; fi ;;
  setup:* | gate:* | moved:* | spent:*) exit 125 ;;
  cancel:*) exit 143 ;;
  signal:*) exit 75 ;;
  *:75 | *:76 | *:124 | *:125 | *:143) exit 1 ;;
esac
exit "$code"
