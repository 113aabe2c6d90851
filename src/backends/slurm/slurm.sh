# shellcheck shell=sh disable=SC2154,SC2013
# Finds Slurm's commands, and clears the variables that would change what they do.

[ -z "$login_setup" ] && command -v sbatch >/dev/null || load_login
command -v sbatch >/dev/null ||
  fail "sbatch is not on the PATH ($PATH).${setup_said:+ login_setup said: $setup_said}" \
    "If Slurm comes from a module, set login_setup for this cluster."

enclosing=${SLURM_JOB_ID-}
for name in $(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^(S[A-Z]+|PMIX?|CUDA|ROCR|GPU)_[A-Z0-9_]+$/) print name }'); do
  case $name in
    SQUEUE_* | SACCT_* | SINFO_* | SCANCEL_* | SCONTROL_* | SLURM_TIME_FORMAT) unset "$name" ;;
    SLURM_CONF | SLURM_CONF_SERVER | SLURM_JWT) ;;
    SLURM_* | SRUN_* | PMI_* | PMIX_* | CUDA_VISIBLE_DEVICES | ROCR_VISIBLE_DEVICES | GPU_DEVICE_ORDINAL)
      [ -z "$enclosing" ] || unset "$name"
      ;;
    SBATCH_*) sbatch_variables="${sbatch_variables-} $name" ;;
  esac
done

# query COMMAND...: a dead controller or database would keep it waiting for minutes.
query() (
  unset SLURM_CLUSTERS
  # Without the second, an array's list of tasks is cut at 64 bytes.
  export SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0
  if command -v timeout >/dev/null; then exec timeout 25 "$@"; else exec "$@"; fi
)
