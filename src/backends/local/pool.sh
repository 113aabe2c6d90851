#!/bin/sh
# shellcheck disable=SC1091,SC2154
# pool.sh SWEEP_DIR TASKS SLOT...: runs a sweep's tasks, as many at once as there are slots. A slot is its GPUs, or "-".

# work SWEEP_DIR TASKS SLOT. Making a task's folder is what takes the task.
work() {
  [ "$3" = - ] || export CUDA_VISIBLE_DEVICES="$3"
  sortie_next=0
  while [ "$sortie_next" -lt "$2" ] && [ -d "$1" ] && [ ! -e "$1/cancelled" ] && kill -0 $$; do
    if [ ! -d "$1.$sortie_next" ] && mkdir "$1.$sortie_next"; then sh "$1/sweep-task.sh" "$1" "$sortie_next"; fi
    sortie_next=$((sortie_next + 1))
  done
}

sortie_sweep=$1 sortie_tasks=$2
shift 2
(. "$sortie_sweep/claim.sh" && claim "$sortie_sweep/../../claims/${sortie_sweep##*/}" $$ && [ "$owner" = $$ ]) || exit 125
for sortie_slot do work "$sortie_sweep" "$sortie_tasks" "$sortie_slot" & done
wait
