# shellcheck shell=sh disable=SC2154,SC2013,SC2086,SC2034
# Finds Slurm's commands, and clears the variables that would change what they do. The functions are those of `Dialect.prelude`.

# Also for a query, as a profile may choose which Slurm the commands talk to.
load_login
command -v sbatch >/dev/null || load_login anew
# Sites put Slurm on the PATH in /etc/profile.d, which not every shell reads.
command -v sbatch >/dev/null || [ -n "$login_setup" ] ||
  PATH=$PATH:$(bash -c '. /etc/profile >/dev/null 2>&1; printf %s "$PATH"' </dev/null 2>/dev/null)
command -v sbatch >/dev/null ||
  fail "sbatch is not on the PATH ($PATH).${setup_said:+ login_setup said: $setup_said}" \
    "If Slurm comes from a module, set login_setup for this cluster."

enclosing=${SLURM_JOB_ID-} filters=''
for name in $(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^(S[A-Z]+|PMIX?|CUDA|ROCR|GPU)_[A-Z0-9_]+$/) print name }'); do
  case $name in
    SQUEUE_* | SACCT_* | SINFO_* | SCANCEL_* | SCONTROL_* | SLURM_TIME_FORMAT) filters="$filters $name" ;;
    SLURM_CONF | SLURM_CONF_SERVER | SLURM_JWT) ;;
    SLURM_* | SRUN_* | PMI_* | PMIX_* | CUDA_VISIBLE_DEVICES | ROCR_VISIBLE_DEVICES | GPU_DEVICE_ORDINAL)
      [ -z "$enclosing" ] || unset "$name"
      ;;
    SBATCH_*) sbatch_variables="${sbatch_variables-} $name" ;;
  esac
done

# The job gets all of the login's environment from sbatch.
sbatch() (become_login && exec sbatch "$@")

# query COMMAND...: a dead controller or database would keep it waiting for minutes.
query() (
  unset SLURM_CLUSTERS $filters
  # Without the second, an array's list of tasks is cut at 64 bytes.
  export SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0
  if command -v timeout >/dev/null; then exec timeout 25 "$@"; else exec "$@"; fi
)

accepted_in() { printf '%s\n' "$1" | sed -n 's/^Submitted batch job //; s/ on cluster /;/; /^[0-9][0-9]*\(;[^ ]*\)\{0,1\}$/p'; }

own_site() { query scontrol show config 2>/dev/null | sed -n 's/^ClusterName *= *//p'; }

# scancel gets bare ids: with any filter, one task's id takes all that wait with it.
cancel_ids() { [ $# -eq 0 ] || query scancel ${site:+"--clusters=$site"} "$@" || fail "scancel failed."; }

# find_jobs ID [NAME_PREFIX]: sets $listed to the ids of those that have its folder, as in states.ts, or such a name.
# The id of an array or a heterogeneous job stands for all of it. The last comes first, as it may wait for the others.
find_jobs() {
  queue=$(query squeue ${site:+"--clusters=$site"} --me --all --noheader -O 'JobArrayID:0|,Name:0|,WorkDir:0|,STDERR:0') || fail "squeue failed."
  listed=$(printf '%s\n' "$queue" | awk -F '|' -v name="${2-}" -v folder="/jobs/$1([|]|/scheduler-[^/]*\$)" '
    (name != "" && index($2, name) == 1) || $0 ~ folder { sub(/[^0-9].*/, ""); print }' | sort -rnu | tr '\n' ' ')
}
