# shellcheck shell=sh disable=SC2154,SC2317
# How the runner starts its next attempt on Slurm.

# The job's own limit serves if Slurm does not answer.
seconds_left() {
  end=$(slurm squeue --noheader --all --jobs="$native_id" -o %e 2>/dev/null)
  case $end in '' | *[!0-9]*) echo "$whole_limit" ;; *) echo $((end - $(date +%s))) ;; esac
}

# Returns false if it is worth trying again, with Slurm's complaint in $answer.
try_requeue() {
  answer=$(slurm squeue --noheader --all --states=all --jobs="$native_id" -o '=%T %r=' 2>&1) || return 1
  case $was_signalled:$answer in
    :*'=RUNNING '* | *'=COMPLETING TimeLimit='* | *'=TIMEOUT '*) ;;
    # scontrol would also bring back a job that someone has just cancelled.
    *) [ "$cause" = preempted ] && tail -n 3 "$dir/scheduler-$native_id.log" | grep -q 'DUE TO PREEMPTION' || return 0 ;;
  esac
  state=$answer
  answer=$(slurm scontrol requeue "$native_id" 2>&1) || return 1
  # What Slurm wrote of the time limit or a preemption above this line must not pass for the job's end.
  case $state in *=RUNNING*) ;; *) echo "sortie: attempt $((attempt + 1))" ;; esac
}

# It waits out a controller that is down for up to 15 minutes. If it fails, the next sortie command submits the attempt.
go_again() {
  # A job that was sent from a login node has the variables of that shell, and so must its next attempt.
  [ -e "$dir/login" ] || (umask 077 && printf '%s\n' "$inherited" >"$dir/secrets-inherited.sh")
  # For the jobs that wait for this one, as Slurm releases them if the requeue fails.
  true >"$dir/owed"
  record_end signal
  has_failed='' refusals=0 deadline=$(($(date +%s) + 900))
  until is_cancelled || try_requeue; do
    case $answer in *'Unable to contact'* | *'timed out'*) ;; *) refusals=$((refusals + 1)) ;; esac
    if [ "$refusals" -ge 3 ] || [ "$(date +%s)" -ge "$deadline" ]; then
      say "could not requeue the job, so the next sortie command submits it again: $answer"
      record_end "$cause"
      has_failed=yes
      break
    fi
    sleep $((refusals > 0 ? 1 : 3))
  done
  [ -n "$has_failed" ] || [ -e "$dir/take-over.sh" ] || rm -f "$dir/owed"
  case $cause:$code in timeout:*) code=124 ;; preempted:0) code=143 ;; esac
  exit "$code"
}
