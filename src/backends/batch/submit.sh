# shellcheck shell=sh disable=SC2154,SC2086
# After install.sh: calls the dialect's `send` from $submit_dir.
# It always exits 0, and leaves the reading of the answer to the client.

cd "${submit_dir:-$dir}" || fail "there is no folder $submit_dir." "Check submit_dir."

# A client that settles a dead one's submission reads `sending` and then takes the claim. This does the reverse.
date +%s >"$dir/sending"
if [ -e "$root/claims/$id" ]; then
  rm -f "$dir/sending"
  read -r owner <"$root/claims/$id"
  [ "$owner" != withdrawn ] || rm -rf "$dir"
  mark owner "$owner"
  exit 0
fi
mark messages
{ answer=$(send </dev/null); } 2>&1
status=$?
rm -f "$dir/sending"
accepted=$(accepted_in "$answer")
# Another machine could not tell by itself which site to ask.
case $accepted in *';'*) echo "${accepted%;*} ${accepted#*;}" 2>/dev/null >"$dir/placed" ;; esac
# A cancel that came meanwhile did not find the job in the queue.
[ -d "$dir" ] && [ ! -e "$dir/cancelled" ] || where_accepted cancel_ids ${accepted%;*}
mark answer "$status"
printf '%s\n' "$answer"
case $accepted in *';'*) mark ownsite "$(own_site)" ;; esac
exit 0
