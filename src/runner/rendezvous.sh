# shellcheck shell=sh disable=SC2154,SC2034
# The variables by which the processes of a distributed run find each other.

# sortie_rendezvous NODES PORT GPUS: what torchrun and its like read. GPUS is empty if the scheduler chose.
sortie_rendezvous() {
  export NNODES="$1" MASTER_PORT="$2" MASTER_ADDR=127.0.0.1 NODE_RANK=0
  if [ "$1" -gt 1 ]; then MASTER_ADDR=$sortie_first_node NODE_RANK=${JOB_COMPLETION_INDEX:-${SLURM_NODEID:-0}}; fi
  export PET_NNODES="$1" PET_MASTER_PORT="$2" PET_MASTER_ADDR="$MASTER_ADDR" PET_NODE_RANK="$NODE_RANK"
  export PET_NPROC_PER_NODE="${3:-1}"
}

# sortie_take_rank RANK LOCAL_RANK WORLD_SIZE LOCAL_WORLD_SIZE
sortie_take_rank() {
  export RANK="$1" LOCAL_RANK="$2" WORLD_SIZE="$3" LOCAL_WORLD_SIZE="$4" GROUP_RANK="$NODE_RANK"
  sortie_rank=$1
}

# sortie_node_rank LOCAL_RANK COUNT: one of the COUNT ranks that each node has, where there is no srun.
sortie_node_rank() {
  sortie_take_rank $((PET_NODE_RANK * $2 + $1)) "$1" $((PET_NNODES * $2)) "$2"
  # Lightning reads RANK only if this is set.
  export TORCHELASTIC_RUN_ID="$SORTIE_JOB_ID"
}

# This task of srun's as a rank. Slurm lists the nodes' numbers of tasks like 2(x3),1.
sortie_slurm_rank() {
  sortie_runs=$SLURM_STEP_TASKS_PER_NODE, sortie_passed=0
  while [ -n "$sortie_runs" ] && [ "$sortie_passed" -le "$NODE_RANK" ]; do
    sortie_run=${sortie_runs%%,*} sortie_runs=${sortie_runs#*,} sortie_repeats=1
    case $sortie_run in *x*) sortie_repeats=${sortie_run#*x} ;; esac
    sortie_passed=$((sortie_passed + ${sortie_repeats%')'}))
  done
  sortie_take_rank "$SLURM_PROCID" "$SLURM_LOCALID" "$SLURM_NTASKS" "${sortie_run%%'('*}"
  sortie_guard_srun
}

# Each rank would start a step of its own, which waits for ever for the CPUs that the ranks hold.
sortie_guard_srun() {
  command -v srun >/dev/null || return 0
  if [ ! -e "$sortie_dir/guard/srun" ]; then
    sortie_draft=$sortie_dir/guard/srun.$sortie_rank.$$
    mkdir -p "$sortie_dir/guard" && cat >"$sortie_draft" <<'GUARD' && chmod +x "$sortie_draft" && mv -f "$sortie_draft" "${sortie_draft%/*}/srun"
#!/bin/sh
case " $* " in *' --overlap '* | *' --jobid'* | *' --version '* | *' -V '* | *' --help '*) ;; *)
  # A job that a rank submits inherits the PATH.
  if [ "${SLURM_JOB_ID-}" = "${SORTIE_RANKS_JOB-}" ] && [ -z "${SLURM_OVERLAP-}" ]; then
    echo "sortie: this is already one of the job's tasks, so srun or mpirun would wait for ever. Leave it out. To start the tasks yourself, put the command in a file and run that with --script." >&2
    exit 125
  fi
esac
PATH=$(printf '%s\n' "$PATH" | tr : '\n' | grep -v '/jobs/[^/]*/guard$' | paste -s -d : -)
exec srun "$@"
GUARD
  fi 2>/dev/null
  export PATH="$sortie_dir/guard:$PATH" SORTIE_RANKS_JOB="${SLURM_JOB_ID-}"
}

# Where this is set, Lightning starts no process for the other GPUs, and trains on a part of the data.
sortie_hide_one_task() {
  [ "$PET_NPROC_PER_NODE" -le 1 ] || unset SLURM_NTASKS
}
