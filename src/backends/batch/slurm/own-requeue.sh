#!/bin/sh
# Stands before scontrol on the PATH of a command that Slurm may not run again by itself, and lets it requeue its own job.

PATH=$(printf '%s\n' "$PATH" | tr : '\n' | grep -v '/jobs/[^/]*/bin$' | paste -s -d : -)
case ${1-}:${2-} in
  requeue*:"${SLURM_JOB_ID-none}" | requeue*:"${SLURM_ARRAY_JOB_ID-}_${SLURM_ARRAY_TASK_ID-}")
    scontrol update JobId="$SLURM_JOB_ID" Requeue=1 && true >"${SORTIE_PARAMS%/*}/requeued"
    ;;
esac
exec scontrol "$@"
