# shellcheck shell=sh
# task_folders SWEEP RANGES: the names of the folders in this one that the tasks in `0-3,7` have.
task_folders() (
  IFS=,
  for range in $2; do
    index=${range%-*}
    while [ "$index" -le "${range#*-}" ]; do
      [ ! -d "$1.$index" ] || echo "$1.$index"
      index=$((index + 1))
    done
  done
)
