# shellcheck shell=sh disable=SC2154
# for_tasks SWEEP RANGES COMMAND: runs the command with each task's id, for those of `0-3,7` that have a folder.
for_tasks() {
  rest=$2,
  while [ -n "${rest#,}" ]; do
    range=${rest%%,*} rest=${rest#*,}
    index=${range%-*}
    while [ "$index" -le "${range#*-}" ]; do
      [ ! -d "$1.$index" ] || "$3" "${1%/jobs/*}" "${1##*/}.$index"
      index=$((index + 1))
    done
  done
}
