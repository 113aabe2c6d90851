# shellcheck shell=sh disable=SC2154,SC2119
# Follows a survey of job folders, and tells what they have lost. Needs mend.sh, `paths_of`, and $is_whole.

folders | while read -r name; do (
  dir=$PWD/$name
  # Without its other marks, only these tell a job that never had its folder from one that has lost it.
  if [ -e "$dir/ready.new" ] || { [ -e "$dir/job.sh" ] && [ ! -e "$dir/started" ]; }; then mark unmade "$name"; fi
  cd "$dir/work/$prefix" 2>/dev/null || { mark bare "$name" && exit; }
  if [ -e "$dir/outputs" ]; then
    mark listed "$name" && cat "$dir/outputs"
    mark present "$name" && paths_of <"$dir/outputs" | describe 2>/dev/null
  fi
  # A task that worked on its node has left the project's files there.
  [ -n "$unpacks_on_node" ] || [ -e "$dir/canary" ] || [ ! -e "$dir/before" ] || [ -z "$(list_missing | tr -d '\000')" ] || mark purged "$name"
  [ -n "$is_whole" ] || exit 0
  mark empty "$name" && find . -type d -empty ! -name . -print0 2>/dev/null
) done
exit 0
