# shellcheck shell=sh disable=SC2154,SC2317
# How the runner starts its next attempt on Slurm.

# The job's own limit serves if Slurm does not answer.
seconds_left() {
  end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$native_id" -o %e 2>/dev/null)
  case $end in '' | *[!0-9]*) echo "$whole_limit" ;; *) echo $((end - $(date +%s))) ;; esac
}

go_again() {
  for pause in 0 3 10; do
    sleep "$pause"
    state=$(squeue --noheader --jobs="$native_id" -o %T 2>/dev/null) || continue
    # scontrol would also bring back a job that someone has just cancelled.
    [ "$state" = RUNNING ] && [ -z "$was_signalled" ] || return 1
    record_end signal
    # The signal that comes with a requeue may reach scontrol before it has its answer.
    if complaint=$(trap '' TERM && scontrol requeue "$native_id" 2>&1) || [ -n "$was_signalled" ]; then exit 125; fi
    say "$complaint"
  done
}

# srun passes on only some signals, and Slurm takes TERM as an order to stop. Programs ignore URG, and task.sh translates it.
case $on_each_node in
  *task.sh*) send_warning() { scancel --signal=URG "$native_id" || signal_group "$warn_signal"; } ;;
  srun*) send_warning() { scancel --signal="$warn_signal" "$native_id" || signal_group "$warn_signal"; } ;;
esac
