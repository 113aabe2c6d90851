# shellcheck shell=sh disable=SC2154,SC2034,SC2317,SC2016,SC2013
# What the runner learns from Slurm while its job runs, and tells it.

is_preempted=''

# slurm COMMAND...: without the variables of the user's that would change it. The signal of a requeue must not cut it short.
slurm() (
  trap '' TERM
  for name in $(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^(SQUEUE|SCANCEL|SCONTROL|SRUN|SLURM)_[A-Z0-9_]+$/) print name }'); do
    case $name in SLURM_CONF* | SLURM_JWT) ;; *) unset "$name" ;; esac
  done
  SLURM_TIME_FORMAT=%s exec "$@"
)

# Sets $restarts, and $preempted_at if the job's grace time has begun.
ask_about_job() {
  answer=$(slurm timeout -s KILL 10 squeue --noheader --all --states=all --jobs="$SLURM_JOB_ID" -O 'JobID:0|,RestartCnt:0|,PreemptTime:0' 2>/dev/null |
    grep "^$SLURM_JOB_ID|") || answer='|0|'
  answer=${answer#*|}
  restarts=${answer%|*} preempted_at=${answer#*|}
  case $preempted_at in [1-9]*) ;; *) preempted_at= ;; esac
}

has_grace_time() {
  case $(slurm scontrol --all --oneliner show partition "$SLURM_JOB_PARTITION") in
    *' GraceTime='[1-9]*) ;;
    '' | *' PreemptMode=OFF'*) return 1 ;;
    *) [ -n "${SLURM_JOB_QOS-}" ] && slurm sacctmgr -nP show qos "$SLURM_JOB_QOS" format=GraceTime | grep -q '[1-9]' ;;
  esac
}

# Slurm tells only a job's steps that its grace time has begun. So an idle one listens, and PROF tells the runner.
listen_for_preemption() {
  true >"$dir/graced"
  # A script's first step keeps its number.
  [ ! -e "$dir/script" ] || sleep 1
  while kill -0 $$; do
    slurm srun --jobid="$SLURM_JOB_ID" --job-name=sortie --overlap --nodes=1 --ntasks=1 --cpus-per-task=1 --mem=0 --gres=none \
      --mpi=none --input=none --quiet --chdir=/ sh -c 'trap "" HUP INT USR1 USR2; trap exit TERM; echo; sleep 2000000000 >&- & wait' | {
      # Once it listens, and once it has heard.
      for _ in 1 2; do
        read -r _
        ask_about_job
        [ -z "$preempted_at" ] || { kill -PROF $$ && exit; }
      done
      exit 1
    } && return
    sleep 10
  done
}

# Runs beside the command.
watch_scheduler() {
  # A program that requeues its job at every warning would otherwise get one attempt more, to be turned away.
  [ "$attempt" -ne "$most_attempts" ] || slurm scontrol update JobId="$SLURM_JOB_ID" Requeue=0
  # A short command costs Slurm no query. Steps may end of a preemption before the runner has heard of it, so they cannot wait.
  [ -n "$on_each_node" ] || [ -e "$dir/script" ] || sleep 3
  ! has_grace_time || listen_for_preemption
}

# A script's steps have had the signal, and under sbatch it would go on to its next line.
hear_preemption() {
  is_preempted=yes
  [ -z "$on_each_node" ] && grep -Eqs '^[^#]*(srun|mpirun|mpiexec)' "$dir/script" || stop signal
}

# signal_steps SIGNAL: for the steps that the command has started.
signal_steps() { slurm scancel --signal="$1" "$SLURM_JOB_ID"; }

# Once the command has ended: sets $cause if Slurm has taken the job away, which an exit status cannot tell.
hear_scheduler() {
  [ ! -e "$dir/requeued" ] || may_requeue=yes
  # The job's own file is where the client looks for what Slurm has said.
  [ "$code" -eq 0 ] || tail -c 262144 "$dir/log" | LC_ALL=C awk -v step="StepId=${SLURM_JOB_ID}[.]" '
    /^sortie: attempt [0-9]+$/ { said = "" }
    /oom[-_]kill event/ && $0 ~ step { said = $0 }
    END { if (said) print said }'
  case $cause in exit | signal) ;; *) return 0 ;; esac
  restarts=0 preempted_at=$is_preempted
  [ -z "$may_requeue" ] && { [ ! -e "$dir/graced" ] || [ -n "$is_preempted" ]; } || ask_about_job
  if [ "$restarts" -gt "${SLURM_RESTART_COUNT:-0}" ]; then
    cause=requeued
  elif [ -n "$preempted_at$is_preempted" ]; then
    cause=preempted
  fi
}
