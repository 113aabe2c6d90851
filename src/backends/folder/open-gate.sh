# shellcheck shell=sh disable=SC2154
# Opens the gate of entrant $id, unless it has expired, and gives the runner two seconds to answer.

dir=$root/jobs/$id
claim "$dir/gate" open || cannot_write
ticks=0
until set -- "$dir"/* && [ -e "$dir/started" ] || [ -e "$dir/exit" ] || [ "$ticks" -ge 40 ]; do
  ticks=$((ticks + 1))
  sleep 0.05 2>/dev/null || break
done
