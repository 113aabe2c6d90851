#!/bin/sh
# shellcheck disable=SC1091,SC2154
# sweep-task.sh SWEEP_DIR FIRST [ARRAY]: makes one task's folder beside the sweep's, and becomes its runner.
# With ARRAY it is an element of a Slurm array, whose tasks start at FIRST.

sortie_task() (
  sweep=$1 index=$2 name=${1##*/} files=''
  dir=$sweep
  . "$sweep/job.sh" && . "$sweep/claim.sh" || exit
  # The first task to start shows that the sweep was accepted, unless a client has withdrawn it.
  claim "$sweep/../../claims/$id" "${native_id%_*}" && [ "$owner" != withdrawn ] || exit
  dir=$sweep.$index
  [ ! -e "$dir/point.sh" ] || exit 0
  mkdir -p "$dir" && cd "$sweep" || exit
  for file in *.sh script login; do
    [ "$file" = secrets.sh ] || [ ! -e "$file" ] || files="$files $file"
  done
  # Hard links cost the shared disk no inodes. A twin may have made them already.
  # shellcheck disable=SC2086
  ln $files "$dir/" 2>/dev/null || for file in $files; do [ -e "$dir/$file" ] || cp "$file" "$dir/" || exit; done
  for file in packs image secrets.sh "scheduler-$native_id.log"; do
    [ ! -e "$file" ] || ln -sn "../$name/$file" "$dir/$file" 2>/dev/null
  done
  [ ! -L work ] || ln -sn "$(readlink work)" "$dir/work" 2>/dev/null
  # busybox's sed does not tell of a full disk.
  sed -n "$((index + 1)){p;q;}" points | cat >"$dir/point.$$" && [ -s "$dir/point.$$" ] && mv -f "$dir/point.$$" "$dir/point.sh"
)

if [ -n "${3-}" ]; then set -- "$1" $(($2 + SLURM_ARRAY_TASK_ID)); fi
sortie_task "$1" "$2" || exit 125
exec sh "$1.$2/runner.sh" "$1.$2"
