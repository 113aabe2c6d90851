# shellcheck shell=sh disable=SC2154
# Lists the runs in $CLUV_RESULTS in which nothing has changed since the time $fetched, and whose jobs have left the
# queue. Given runs as arguments, it looks at only those, and removes them.

cd "$CLUV_RESULTS" 2>/dev/null || exit 0
queue=
[ -z "$is_slurm" ] || queue=$(squeue --all -h -u "$(id -un)" -o '%A %F') || exit
removes=$#
[ $# -gt 0 ] || set -- *
for run do
  case $run in *[![:print:]]*) continue ;; esac
  [ -d "./$run" ] && [ ! -L "./$run" ] || continue
  # By ctime, since a copy can keep an old mtime.
  newer=$(find "./$run" -newerct "@$fetched" -print -quit) && [ -z "$newer" ] || continue
  for id in $queue; do case _${run}_ in *_"$id"_*) continue 2 ;; esac; done
  [ "$removes" -eq 0 ] || rm -rf "./$run" || exit
  printf '@run %s\n' "$run"
done
