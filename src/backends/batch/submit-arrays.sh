# shellcheck shell=sh disable=SC2154,SC2086,SC2034
# Sends the sweep in $dir as arrays, from the first task that has none. It may be run again at any time.
# $dir/arrays has a line "FIRST LAST ID" for each, by the tasks' positions in `points`.
# Nothing is printed meanwhile, so that a client's death stops nothing.
# The dialect defines send_array, why_refused, largest_array, find_array, find_arrays and lists_arrays.

# The ids of the latest arrays: the next one waits for them, so that the throttle holds for the whole sweep.
note_array() {
  next=$(($2 + 1)) size=$(($2 - $1 + 1)) earlier=$earlier:${3%;*}
  case $earlier in *:*:*:*:*:*:*:*:*:*:*:*:*:*:*:*:*) earlier=:${earlier#:*:} ;; esac
}

# An array that the scheduler has must reach the client even if the disk is full. `unclear` still names it for the next call.
keep_array() {
  echo "$*" 2>/dev/null >>"$dir/arrays" || unkept=$*
  case $1:$3 in 0:*';'*) echo "${3%;*} ${3#*;}" 2>/dev/null >"$dir/placed" ;; esac
  note_array "$@"
}

# An earlier call may have died, or lost the reply, with its array accepted.
adopt_unclear() {
  [ -s "$dir/unclear" ] && read -r first last <"$dir/unclear" && [ "$first" -eq "$next" ] || return 0
  found=$(find_array "$id.$first-$last") || fail "the scheduler did not list its queue."
  own=$dir.$(awk -v position="$first" 'NR > position + 0 { print ($1 == ":" && NF > 1 ? $2 : position); exit }' "$dir/points")
  [ -n "$found" ] || [ ! -s "$own/claim" ] || read -r found <"$own/claim"
  found=${found%%[!0-9]*}
  [ -z "$found" ] || keep_array "$first" "$last" "$found"
}

is_withdrawn() { [ -s "$root/claims/$id" ] && read -r owner <"$root/claims/$id" && [ "$owner" = withdrawn ]; }

is_called_off() { [ -e "$dir/cancelled" ] || [ ! -d "$dir" ] || is_withdrawn; }

send_arrays() {
  next=0 earlier='' status=0 answer='' size=$tasks
  [ ! -e "$dir/arrays" ] || while read -r line; do note_array $line; done <"$dir/arrays"
  adopt_unclear
  # Tasks that have ended count against a limit for as long as the scheduler lists them.
  if [ -n "$throttle" ] && [ "$next" -gt 0 ] && [ -z "$is_busy" ] && lists_arrays "$id"; then is_busy=yes; fi
  # A limit on submitted jobs may have left more room than last time.
  size=$((size * 2 > ${throttle:-1} ? size * 2 : ${throttle:-1}))
  while [ "$next" -lt "$tasks" ] && [ -z "$unkept" ] && ! is_called_off; do
    size=$((size < tasks - next ? size : tasks - next))
    first=$next last=$((next + size - 1))
    if ! { date +%s >"$dir/sending" && echo "$first $last" >"$dir/unclear"; }; then
      [ "$next" -gt 0 ] || cannot_write
      break
    fi
    answer=$(send_array "$id.$first-$last" </dev/null 2>"$dir/said")
    status=$?
    accepted=$(accepted_in "$answer")
    if [ "$status" -eq 0 ] && [ -n "$accepted" ]; then
      keep_array "$first" "$last" "$accepted"
      is_busy=yes
    elif [ "$(why_refused "$dir/said")" = size ]; then
      most=$(largest_array)
      if [ "${most:-$size}" -lt "$size" ]; then size=$most; else size=$((size / 2)); fi
    elif [ "$(why_refused "$dir/said")" = limit ]; then
      # Under a throttle the arrays take turns, so a small one would run fewer tasks than it may. It is better to wait for room.
      least=${is_busy:+$throttle}
      [ "$size" -gt "${least:-1}" ] || break
      size=$((size / 2 > ${least:-1} ? size / 2 : ${least:-1}))
    else
      break
    fi
    [ "$size" -gt 0 ] || break
  done
}

cd "${submit_dir:-$dir}" || fail "there is no folder $submit_dir." "Check submit_dir."
began=0 unkept=''
[ ! -s "$dir/sending" ] || read -r began <"$dir/sending"
# Without an answer, the client knows that another call is under way.
if [ $(($(date +%s) - began)) -ge 30 ]; then
  # A client that settles a dead one's submission reads `sending` and then takes the claim. This does the reverse.
  date +%s >"$dir/sending"
  is_withdrawn || send_arrays
  # A cancel leaves its mark and then reads the queue, so it misses an array that was on its way. This does the reverse.
  ! is_called_off || where_accepted cancel_arrays "$id"
  if is_withdrawn; then
    rm -rf "$dir"
    mark owner withdrawn
    exit 0
  fi
  rm -f "$dir/sending"
  mark messages
  cat "$dir/said" 2>/dev/null
  mark answer "$status"
  printf '%s\n' "$answer"
fi
if grep -qs ';' "$dir/arrays"; then mark ownsite "$(own_site)"; fi
mark arrays "$id"
cat "$dir/arrays" 2>/dev/null
[ -z "$unkept" ] || printf '\n%s\n' "$unkept"
exit 0
