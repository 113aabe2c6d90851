# shellcheck shell=sh disable=SC2154,SC2086
# After install.sh: calls sbatch with "$@", from $submit_dir, without the variables in $overruled.
# It always exits 0, and leaves the reading of sbatch's answer to the client.

mark variables ${sbatch_variables-}
unset $overruled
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
{ answer=$(sbatch "$@" </dev/null); } 2>&1
status=$?
[ -z "$guard" ] || close_entry
rm -f "$dir/sending"
# A cancel that came meanwhile did not find the job in the queue.
[ -d "$dir" ] && [ ! -e "$dir/cancelled" ] || (cd / && cancel_answered "$answer") >/dev/null 2>&1
mark answer "$status"
printf '%s\n' "$answer"
case $answer in *';'*) mark config && query scontrol show config 2>/dev/null | grep '^ClusterName' ;; esac
exit 0
