#!/bin/bash
# First process of a Slurm host. alpha is tidy; beta has the habits of an awkward site.
# shellcheck source=../host/lib.sh
. "$DIR/recipe/host/lib.sh"
if [[ $NAME == alpha ]]; then run_release trixie; fi
become_host
# shellcheck source=cgroups.sh
. "$DIR/recipe/slurm/cgroups.sh"
# shellcheck source=disks.sh
. "$DIR/recipe/slurm/disks.sh"
# shellcheck source=users.sh
. "$DIR/recipe/slurm/users.sh"
# shellcheck source=fuse.sh
. "$DIR/recipe/slurm/fuse.sh"
# shellcheck source=software.sh
. "$DIR/recipe/slurm/software.sh"
# shellcheck source=sshd.sh
. "$DIR/recipe/slurm/sshd.sh"
# shellcheck source=scheduler.sh
. "$DIR/recipe/slurm/scheduler.sh"
stay_up
