#!/bin/sh
# shellcheck disable=SC1091,SC2154
# sweep-task.sh SWEEP_DIR POSITION [ARRAY]: makes one task's folder beside the sweep's, and becomes its runner.
# POSITION counts the lines of `points` from 0. With ARRAY it is that of the first element of a Slurm array.
# A script's own array has its ids for positions.

# Prints the task's index.
sortie_task() (
  sweep=$1 index=$2 name=${1##*/} files=''
  dir=$sweep
  . "$sweep/job.sh" && . "$sweep/claim.sh" || exit
  # The first task to start shows that the sweep was accepted, unless a client has withdrawn it.
  claim "$sweep/../../claims/$id" "${native_id%_*}" && [ "$owner" != withdrawn ] || exit
  # The tasks of a script's own array must all have one SLURM_ARRAY_JOB_ID, so a twin runs none.
  [ -z "$is_array" ] || [ -z "$3" ] || [ "$owner" = "${native_id%_*}" ] || exit
  # An array's points set nothing, so any line serves.
  if [ -n "$is_array" ]; then point=:; else point=$(sed -n "$((index + 1)){p;q;}" "$sweep/points"); fi
  # A run with only some of a sweep's tasks has their indices in these lines.
  case $point in '') exit 1 ;; ': '*) index=${point#: } && index=${index%% *} ;; esac
  echo "$index"
  dir=$sweep.$index
  if [ -s "$dir/claim" ] && read -r owner <"$dir/claim"; then [ "$owner" != taken-back ] || exit; fi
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
  if [ -L work ]; then ln -sn "$(readlink work)" "$dir/work"; elif [ -n "$is_array" ]; then ln -sn "../$name/work" "$dir/work"; fi 2>/dev/null
  printf '%s\n' "$point" >"$dir/point.$$" && [ -s "$dir/point.$$" ] && mv -f "$dir/point.$$" "$dir/point.sh"
)

if [ -n "${3-}" ]; then set -- "$1" $(($2 + SLURM_ARRAY_TASK_ID)) "$3"; fi
set -- "$1" "$(sortie_task "$1" "$2" "${3-}" || echo failed)"
case $2 in *failed) exit 125 ;; esac
exec sh "$1.$2/runner.sh" "$1.$2"
