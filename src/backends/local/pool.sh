#!/bin/sh
# shellcheck disable=SC1091,SC2154
# pool.sh SWEEP_DIR SLOT...: runs a sweep's tasks, as many at once as there are slots. A slot is its GPUs, or "-".

# work SWEEP_DIR SLOT. Making a task's folder is what takes the task.
work() {
  [ "$2" = - ] || export CUDA_VISIBLE_DEVICES="$2"
  # An array's points are its ids.
  awk '{ print ($1 == ":" && NF == 2 ? $2 : NR - 1) }' "$1/points" | while read -r sortie_next && [ -d "$1" ] && [ ! -e "$1/cancelled" ] && kill -0 $$; do
    if [ ! -d "$1.$sortie_next" ] && mkdir "$1.$sortie_next"; then sh "$1/sweep-task.sh" "$1" "$sortie_next" </dev/null; fi
  done
}

sortie_sweep=$1
shift
(. "$sortie_sweep/claim.sh" && claim "$sortie_sweep/../../claims/${sortie_sweep##*/}" $$ && [ "$owner" = $$ ]) || exit 125
for sortie_slot do work "$sortie_sweep" "$sortie_slot" & done
wait
