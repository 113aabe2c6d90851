#!/bin/sh
# shellcheck disable=SC1091,SC2154
# runner.sh DIR [FIRST_NODE]: claims the job in DIR, unpacks it, supervises its command and records how it ended.
# It is the same for every job: all that differs is data, in DIR/job.sh.

inherited=$(export -p)
dir=$1
if [ ! -r "$dir/job.sh" ]; then
  echo "sortie: $(uname -n) cannot read $dir" >&2
  exit 125
fi
. "$dir/job.sh"
. "$dir/claim.sh"
. "$dir/folder.sh"
. "$dir/unpack.sh"
. "$dir/renew.sh"
. "$dir/mend.sh"
. "$dir/gate.sh"
. "$dir/attempts.sh"
. "$dir/dependencies.sh"
. "$dir/work-folder.sh"
. "$dir/node-folder.sh"
# shellcheck source=/dev/null
. "$dir/array-folder.sh"
. "$dir/log.sh"
. "$dir/signals.sh"

cause='' child='' timer='' guard='' watcher='' has_tasks=''

# publish FILE WORD...: a reader sees the whole line or no file.
publish() {
  file=$dir/$1
  shift
  # In place, so that room which was set aside for it is not given up first.
  echo "$*" 1<>"$file.new" && mv -f "$file.new" "$file"
}

# alarm SECONDS: sends ALRM to the runner then, in place of any earlier alarm. 0 sets none.
alarm() {
  [ -z "$timer" ] || kill -KILL "$timer" 2>/dev/null
  timer=
  [ "$1" -gt 0 ] || return 0
  (
    trap '' TERM HUP USR1 USR2
    left=$1 end=$(($(date +%s) + $1))
    # In short steps, so that nothing long outlives the runner.
    while [ "$left" -gt 0 ] && kill -0 $$; do
      step=$((left > 60 ? 10 : 1))
      sleep "$step"
      # By the clock, as the steps' own costs add up over days.
      left=$((step > 1 ? end - $(date +%s) : left - 1))
    done
    kill -ALRM $$
  ) </dev/null >/dev/null 2>&1 6>&- 7>&- 8>&- 9>&- &
  timer=$!
}

signal_group() {
  [ -z "$child" ] || kill "-$1" "-$child" 2>/dev/null
}

# send HOW SIGNAL: a signal of the runner's own, for the command and any steps that it has started.
send() {
  if [ -n "$has_tasks" ]; then echo "$@" >&8 && return; fi
  deliver "$@"
  case $has_steps:$2 in yes:USR?) ;; yes:*) ! command -v signal_steps >/dev/null || signal_steps "$2" >/dev/null 2>&1 & ;; esac
}

# forward HOW SIGNAL: a signal from outside.
forward() {
  if [ -z "$child" ]; then
    return
  elif [ -n "$has_tasks" ]; then
    echo "$@" >&8
  elif [ -e "$dir/script" ] && [ "$1" = pass ]; then
    # As under sbatch, the script decides who else hears of a warning.
    kill "-$2" "$child"
  else
    relay "$@"
  fi
}

# stop CAUSE: asks the command to end, and gives it some time to do so.
stop() {
  [ -z "$cause" ] || return 0
  cause=$1
  if [ "$cause" = signal ]; then forward stop TERM; elif [ -n "$child" ]; then send stop TERM; fi
  # A scheduler's TERM may be a warning, minutes ahead, and it sends its own KILL.
  [ "$cause" = signal ] && [ -n "$scheduler_kills" ] || alarm "$grace"
}

on_term() {
  was_signalled=yes
  if [ -z "$warns_by_term" ] || [ -z "$child" ] || [ -n "$has_tasks" ] || is_cancelled; then
    stop signal
  else
    # As under sbatch, the first TERM is for the script's trap alone.
    warns_by_term=''
    aim pass TERM
    kill -TERM "$child"
  fi
}

on_alarm() {
  timer=
  if [ -z "$cause" ]; then
    if [ -n "$after_warning" ]; then warn; else stop timeout; fi
  elif [ -n "$has_tasks" ]; then
    echo kill >&8
    has_tasks='' && alarm 5
  else
    kill_command
  fi
}

# The command gets a process group of its own, so that a signal reaches all that it started.
start_command() {
  if command -v setsid >/dev/null; then set -- setsid; else set -m; fi
  orders=/dev/null
  # task.sh reads the runner's orders from its stdin.
  if [ -n "$on_each_node" ] && open_unnamed_pipe 8; then has_tasks=yes orders=/proc/self/fd/8; fi
  [ -z "$scheduler_kills" ] || [ -n "$has_tasks" ] || start_witness
  (
    # A background command starts with these ignored, and so would all that it starts. bash or GNU env undoes that.
    trap - INT QUIT
    ! command -v open_streams >/dev/null || open_streams
    # A script's --input has taken the place of the orders.
    if [ -n "$has_tasks" ] && [ -f /proc/self/fd/0 ]; then cat >"$dir/input" && exec <"/proc/$$/fd/8"; fi
    if env --default-signal=INT true 2>/dev/null; then set -- env --default-signal=INT,QUIT "$@"; fi
    eval "set -- \"\$@\" $on_each_node"
    set -- "$@" sh "$dir/launch.sh" "$dir" "$attempt" "$node"
    # Undoes any clash between the runner's variables and inherited ones.
    command eval "$inherited" 2>/dev/null
    exec "$@"
  ) <"$orders" >>"$sink" 2>&1 8>&- 9>&- &
  child=$!
  # The logger ends only when no process can write to its pipe.
  exec 9>&-
  set +m
}

# If the runner is killed, nothing could limit or cancel the command, so it goes too. The kernel then closes the pipe.
start_guard() {
  if [ -p "$dir/lifeline" ]; then
    command exec 7<>"$dir/lifeline" && set -- "$dir/lifeline"
  else
    open_unnamed_pipe 7 && set -- /proc/self/fd/7
  fi || return 0
  (
    trap '' TERM HUP USR1 USR2
    read -r _
    kill -KILL "-$child" ${witness:+"$witness"}
    remove_secrets signal
  ) <"$1" >/dev/null 2>&1 7>&- &
  guard=$!
}

explain_noexec() {
  mount=$(df -P "$dir/work/" | awk 'NR == 2 { print $NF }')
  if awk -v mount="$mount" '$2 == mount && $4 ~ /(^|,)noexec(,|$)/ { found = 1 } END { exit !found }' /proc/mounts; then
    say "$mount is mounted noexec, so no program in the job's folder can run. Name its interpreter, or set another root."
  fi
} 2>/dev/null

# remove_secrets CAUSE
remove_secrets() {
  # A job that the scheduler stops may come back, and then needs them again.
  rm -f "$dir"/secrets-*.sh
  case $1:$may_requeue in again:* | requeued:* | signal:?* | preempted:?*) return 0 ;; esac
  rm -f "$dir/secrets.sh"
  # Tasks share their sweep's, which the last of them removes.
  [ -n "$task" ] && [ -e "${dir%.*}/secrets.sh" ] && mkdir -p "${dir%.*}/done" && true >"${dir%.*}/done/$task" || return 0
  set -- "${dir%.*}"/done/*
  [ $# -lt "$tasks" ] || rm -f "${dir%.*}/secrets.sh"
}

is_stopping() { [ -n "$cause" ]; }

# A race's home needs only the race's claim. Any other entrant waits for a client.
pass_gate() {
  [ ! -e "$dir/started" ] || return 0
  if [ -n "$race_claim" ]; then
    claim "$dir/../../claims/$race_claim" "$id" && [ "$owner" = "$id" ]
  elif [ -n "$gate_seconds" ]; then
    true >"$dir/waiting"
    wait_at_gate "$dir" "$gate_seconds"
  fi
}

sum_metrics() { cat "$dir/work/$prefix/$subfolder/metrics.json" "$dir/work/$prefix/metrics.json" 2>/dev/null | cksum; }

# A status query brings a small file of metrics with it, unless that came with the project.
copy_metrics() {
  read -r inherited_sum <"$dir/metrics-before" && [ "$inherited_sum" = "$(sum_metrics)" ] && return
  for file in "$dir/work/$prefix/$subfolder/metrics.json" "$dir/work/$prefix/metrics.json"; do
    [ -f "$file" ] && [ "$(($(wc -c <"$file")))" -le 16384 ] && cat "$file" >"$dir/metrics" && break
  done
} 2>/dev/null

record_end() { publish exit "$attempt" "$code" "$1" "$(date +%s)" "$(($(wc -c <"$dir/log")))" ${log_is:+"$log_is"}; }

finish() {
  keep_listing outputs list_outputs 2>/dev/null
  [ -z "$task" ] || [ -n "$is_array" ] || copy_metrics
  if on_node && ! keep_node_files; then
    say "could not copy the task's files from $(readlink "$dir/work") on $(uname -n) to $dir"
    [ "$code" -ne 0 ] || code=125
  fi
  count_fruitless
  command -v go_again >/dev/null || conclude_if_last
  if command -v go_again >/dev/null && wants_again; then
    remove_secrets again
    note_removed
    # It returns only if it has failed.
    go_again
    say "could not start another attempt"
  fi
  trim_folder
  [ -z "$is_array" ] || leave_array_folder
  [ ! -e "$dir/owed" ] || rm -f "$dir/owed"
  remove_secrets "$cause"
  # Slurm 24.11 and others remember a grace time, and requeue the first later attempt that ends by itself.
  case $cause in signal | preempted | requeued) ;; *) [ "$attempt" -eq 1 ] || [ ! -e "$dir/graced" ] || true >"$dir/concluded" ;; esac
  record_end "${cause:-exit}"
  # Only once the grace time is over does every Slurm release deal with the job as its site has chosen.
  while [ "$cause" = preempted ] && [ -n "$may_requeue" ] && [ -z "$was_signalled" ]; do sleep 1; done
  case $cause:$code in timeout:*) code=124 ;; preempted:0) code=143 ;; esac
  exit "$code"
}

trap 'trapped=yes; on_term' TERM INT HUP
trap 'trapped=yes; on_alarm' ALRM
trap 'trapped=yes; hear_preemption' PROF
# A scheduler sends whichever signal the job has asked for as its warning.
for signal in USR1 USR2 ${scheduler_kills:+HUP INT QUIT URG XCPU}; do
  # shellcheck disable=SC2064
  trap "trapped=yes; forward pass $signal" "$signal"
done
[ ! -e "$dir/script" ] || [ -n "$on_each_node" ] || trap 'trapped=yes; forward pass CONT' CONT

if [ -n "$task" ]; then claim_file=$dir/claim; else claim_file=$dir/../../claims/$id; fi
if ! claim "$claim_file" "$native_id"; then
  echo "sortie: $(uname -n) cannot write to $dir" >&2
  exit 125
fi
# This is a twin of a job that was sent twice, or the job was withdrawn.
[ "$owner" = "$native_id" ] || exit 125
if [ -e "$dir/concluded" ] && read -r _ code _ <"$dir/exit"; then exit "$code"; fi
attempt=${attempts_before:-0} code=125 node=${2:-${SLURMD_NODENAME:-$(uname -n)}}
first_attempt=$((attempt + 1))
if ! pass_gate; then
  remove_secrets gate
  publish exit "$first_attempt" 125 gate "$(date +%s)" 0
  exit 125
fi

[ ! -e "$dir/started" ] || read -r attempt _ <"$dir/started"
# The job has moved on, and this folder must stay as it was copied.
claim_next_attempt || exit 125
! command -v inherit_history >/dev/null || inherit_history || cause=setup
check_attempt
check_dependencies
if [ -n "$cause" ] && [ -z "$was_signalled" ]; then
  true >>"$dir/log"
  attempt=$((attempt > first_attempt ? attempt : first_attempt))
  remove_secrets over
  record_end "$cause"
  exit 125
fi
attempt=$((attempt + 1))
rm -f "$dir/ended" "$dir/unheard" "$dir/exit" "$dir/outputs" "$dir/metrics"
# The exit record gets its room now, as the disk may be full by then.
true >>"$dir/log" && echo >"$dir/exit.new" && publish started "$attempt" "$(date +%s)" || exit 125
if [ "$attempt" -gt 1 ]; then
  say "attempt $attempt"
  # What the scheduler wrote above this line concerns earlier attempts.
  echo "sortie: attempt $attempt"
fi
start_clock

renew_job
if ! complaints=$(make_folder 2>&1) && [ -z "$cause" ]; then
  say "could not unpack the job in $dir: $complaints"
  cause=setup
fi
restore_image
[ -n "$cause" ] || [ -z "$environment" ] || check_environment
if [ -n "$cause" ]; then
  alarm 0
  finish
fi

if [ -n "$task" ] && [ "$attempt" -eq 1 ]; then
  for file in "$subfolder" .; do [ ! -e "$dir/work/$prefix/$file/metrics.json" ] || sum_metrics >"$dir/metrics-before"; done
fi
start_logger
start_command
[ -z "$cause" ] || send stop TERM
start_guard
if command -v watch_scheduler >/dev/null; then
  (trap '' TERM HUP USR1 USR2 && watch_scheduler) </dev/null >/dev/null 2>&1 7>&- 8>&- &
  watcher=$!
fi
wait_for "$child"
[ -z "$warned" ] || [ -n "$cause$on_each_node" ] || note_unheard "$warn_signal" | to_log
# A script that has ended at its warning leaves a TERM owing to all that its trap has not told.
if [ -z "$cause" ] && [ -n "$was_signalled" ]; then
  cause=signal told=$left_to_trap
  [ -z "$warned" ] || cause=timeout
  send stop TERM
  alarm "$grace"
fi
[ -z "$cause$warned" ] && [ "$code" -le 128 ] || await_signalled
# After a warning, an exit status cannot tell "finished" from "saved". The next attempt will.
[ -z "$warned" ] || cause=${cause:-timeout}
[ -z "$was_signalled" ] || cause=${cause:-signal}
# Its time tells which of several pods failed first. The exit record can come seconds later.
[ -e "$dir/ended" ] || true >"$dir/ended"
# Of several ranks, the first to fail gives the status. On a full disk its file is empty.
[ ! -e "$dir/failed-$attempt" ] || { read -r first <"$dir/failed-$attempt"; code=${first:-$((code ? code : 1))}; }
# From here on, a signal cannot change how the job ended.
cause=${cause:-exit}
for process in $watcher $witness $reaper; do kill -KILL "$process" && wait "$process"; done 2>/dev/null
witness=
drain_log
child=
! command -v hear_scheduler >/dev/null || hear_scheduler
# This may find no room either, so the exit record tells of it too.
[ -z "$log_is" ] || say "part of the log was lost, as $dir could not be written to" 2>/dev/null
[ "$cause" != exit ] || [ -e "$dir/launched" ] || cause=setup
[ "$cause" != setup ] || code=125
[ "$code" -ne 126 ] || explain_noexec
finish
