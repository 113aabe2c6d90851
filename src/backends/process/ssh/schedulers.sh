# shellcheck shell=sh disable=SC2154
# Marks `scheduler` if this host shows any sign of one, and `bare` only if it is safe to take it for a plain machine.

load_login anew || { mark unknown; exit 0; }
# Sites put Slurm on the PATH in /etc/profile.d, which not every shell reads.
PATH=$PATH:$(bash -c '. /etc/profile >/dev/null 2>&1; printf %s "$PATH"' </dev/null 2>/dev/null)
for sign in "$(command -v sbatch || command -v qsub || command -v bsub || command -v oarsub || command -v condor_submit)" \
  "${SLURM_CONF-}" /etc/slurm*/slurm.conf /run/slurm/conf /run/munge/* /opt/slurm*/bin/sbatch /cm/shared/apps/slurm; do
  [ ! -e "$sign" ] || { mark scheduler "$sign"; exit 0; }
done
# Slurm may come from a module that is not loaded, and a login node seldom has GPUs.
if [ -z "${MODULEPATH-}" ] || [ -n "$(list_gpus)" ]; then mark bare; fi
