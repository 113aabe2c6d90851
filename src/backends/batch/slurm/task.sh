#!/bin/sh
# shellcheck disable=SC1091,SC2154,SC2034,SC2086
# task.sh DIR ATTEMPT RANKS COMMAND...: runs the command as one of srun's tasks, or in an image. RANKS is `one` or `several`.
# It passes signals on, and lasts as long as what it has signalled: Slurm and Apptainer kill all that is left when it ends.
# The runner's orders come on stdin, since srun passes on few signals, and turns TERM into KILL.

inherited=$(export -p)
dir=$1 attempt=$2 ranks=$3 child='' filter='' is_stopped='' is_warned='' last_signal=''
shift 3
. "$dir/signals.sh"
. "$dir/log.sh"
warn_signal=$(sed -n 's/^warn_signal=\([A-Z0-9]*\)$/\1/p' "$dir/job.sh")
grace=$(sed -n 's/^grace=\([0-9]*\)$/\1/p' "$dir/job.sh")

stop() {
  [ -z "$is_stopped" ] || return 0
  is_stopped=yes
  [ -z "$child" ] || relay stop TERM
}

warn() {
  is_warned=yes
  deliver warn "$warn_signal"
}

# `scancel --full` sends a signal both to this task and to the runner, which sends it here too.
pass() {
  [ "$last_signal" != "$1 $(date +%s)" ] || return 0
  if [ -e "$dir/script" ]; then kill "-$1" "$child"; else relay pass "$1"; fi
  last_signal="$1 $(date +%s)"
}

trap 'trapped=yes; stop' TERM
trap 'trapped=yes; warn' ALRM
trap 'trapped=yes; kill_command' VTALRM
for signal in HUP INT QUIT URG USR1 USR2 XCPU; do
  # shellcheck disable=SC2064
  trap "trapped=yes; pass $signal" "$signal"
done

# srun labels whole lines, and would carry the two streams apart.
if [ "$ranks" = several ]; then
  exec 2>&1
  if open_unnamed_pipe 9; then
    sh "$dir/lines.sh" </proc/self/fd/9 9>&- &
    filter=$!
  fi
fi
start_witness
(
  trap - INT QUIT
  [ -z "$filter" ] || exec >/proc/self/fd/9 2>&1
  [ ! -e "$dir/input" ] || exec <"$dir/input"
  ! command -v setsid >/dev/null || set -- setsid "$@"
  ! env --default-signal=INT true 2>/dev/null || set -- env --default-signal=INT,QUIT "$@"
  command eval "$inherited" 2>/dev/null
  exec "$@" 9>&-
) </dev/null &
child=$!
exec 9>&- 8<&0
[ -z "$is_stopped" ] || deliver stop TERM
(
  trap '' TERM INT HUP USR1 USR2
  while read -r how signal; do
    case $how in stop) signal=TERM ;; warn) signal=ALRM ;; kill) signal=VTALRM ;; esac
    kill "-$signal" $$
  done
) <&8 >/dev/null 2>&1 &
orders=$!

wait_for "$child"
[ -z "$is_warned" ] || [ -n "$is_stopped" ] || [ "${SLURM_PROCID:-0}" -ne 0 ] || note_unheard "$warn_signal"
[ -z "$is_stopped$is_warned" ] && [ "$code" -le 128 ] || await_signalled
# The first failure gives the job its status. srun stops the other tasks then, and would report their 143.
[ "$code" -eq 0 ] || (set -C && echo "$code" >"$dir/failed-$attempt") 2>/dev/null
trap '' TERM INT HUP USR1 USR2 ALRM VTALRM
kill -KILL "$orders" $witness $reaper 2>/dev/null
# What the command left gets a moment, as on one node.
(sleep 1; kill -TERM "-$child"; sleep 1; kill -KILL "-$child"; sleep 10; [ -z "$filter" ] || kill -KILL "$filter") <&- >/dev/null 2>&1 &
sweeper=$!
[ -z "$filter" ] || wait "$filter"
kill -KILL "$sweeper" "-$child" 2>/dev/null
# A failure would stop the other tasks, which may still be saving.
[ "$ranks" = one ] || [ -z "$is_stopped$is_warned" ] || [ ! -e "$dir/failed-$attempt" ] || exit 0
exit "$code"
