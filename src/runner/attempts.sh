# shellcheck shell=sh disable=SC2154,SC2034
# The time limit's warning, and whether another attempt follows. A backend may define seconds_left and go_again.

warned='' was_signalled='' after_warning=''

# Sets the first alarm: the warning if the job is to be requeued, and else its time limit.
start_clock() {
  left=$time_limit margin=0
  # The scheduler's own limit leaves no time to requeue, so the job is stopped ahead of it.
  if [ -n "$warn_signal" ] && [ "$left" -eq 0 ] && command -v seconds_left >/dev/null; then
    left=$(seconds_left) margin=45
  fi
  notice=$((warn_before < left / 2 ? warn_before : left / 2))
  if [ -z "$warn_signal" ] || [ "$notice" -le 0 ]; then
    alarm "$time_limit"
    return
  fi
  margin=$((margin < notice / 2 ? margin : notice / 2))
  [ "$margin" -eq 0 ] || grace=$((margin * 2 / 3 + 1))
  after_warning=$((notice - margin))
  alarm $((left - notice))
}

warn() {
  warned=yes
  [ -z "$child" ] || send warn "$warn_signal"
  alarm "$after_warning"
  after_warning=
}

# Whether the command has written a file in its folder that is more than a log.
has_saved() {
  find "$dir/work/" \( -name wandb -o -name .hydra -o -name __pycache__ -o -name .git \) -prune -o -type f -newer "$dir/launched" \
    ! -name '*.log' ! -name '*.out' ! -name '*.err' ! -name 'events.out.tfevents.*' ! -name metrics.csv ! -name hparams.yaml \
    -print 2>/dev/null | grep -q .
}

# An attempt that the warning killed, and that had saved nothing before, is followed by one that starts where it did.
count_fruitless() {
  if [ ! -e "$dir/unheard" ] || has_saved; then
    [ ! -e "$dir/fruitless" ] || rm -f "$dir/fruitless"
  elif echo "$attempt" >>"$dir/fruitless" && [ "$(($(wc -l <"$dir/fruitless")))" -ge 3 ] && [ "$attempt" -ne "$most_attempts" ]; then
    say "three attempts in a row have saved nothing, so no other follows. Have the command save a checkpoint at $warn_signal."
    true >"$dir/given-up"
  fi
}

is_cancelled() { [ -e "$dir/cancelled" ] || [ -e "${dir%/*}/${id%.*}/cancelled" ]; }

# Sets $cause if only a cancel keeps the job from another attempt.
wants_again() {
  [ "$attempt" -lt "$most_attempts" ] && [ ! -e "$dir/given-up" ] || return 1
  # A scheduler's signal may be its time limit, and go_again asks it about that.
  [ -z "$was_signalled" ] || [ -n "$scheduler_kills" ] || is_cancelled || return 1
  case $cause:$code in
    timeout:* | signal:* | preempted:*) [ -n "$warn_signal" ] ;;
    exit:0) return 1 ;;
    exit:*) echo "$attempt $code" >>"$dir/failures" && [ "$(($(wc -l <"$dir/failures")))" -le "$retries" ] ;;
    *) return 1 ;;
  esac || return 1
  is_cancelled || return 0
  cause=signal
  return 1
}

# Sets $cause if this attempt must not run.
check_attempt() {
  if is_cancelled; then
    cause=signal
  elif [ "$most_attempts" -gt 0 ] && [ "$attempt" -ge "$most_attempts" ]; then
    cause=spent
  fi
}

# Where a scheduler starts the attempts, its count lacks those that ran elsewhere. So the runner marks the last one.
conclude_if_last() {
  [ -n "$moves" ] || return 0
  case $cause:$code in timeout:* | exit:[!0]*) (was_signalled= && wants_again) || true >"$dir/concluded" ;; esac
}

# A job that moves races for each next attempt, and this run goes on only if it gets that race's claim.
claim_next_attempt() {
  [ -n "$moves" ] && [ "$attempt" -ge "$first_attempt" ] || return 0
  ! has_moved && claim "$dir/after-$attempt" "$id" && [ "$owner" = "$id" ]
}
