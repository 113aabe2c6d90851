# shellcheck shell=sh disable=SC2154,SC2086,SC2034,SC1091,SC2013
# Submits, with `send`, the attempt that follows the first $attempts of job or task $own_id. It reports as submit.sh does.

own=$root/jobs/$own_id name=$array_name array=0 dependency=

refuse() {
  printf '%s\n' "$1"
  mark answer 1
  exit 0
}

# sbatch passes its own variables on, and on a login node those are of whatever shell ran this command.
restore_variables() {
  [ -z "$is_remote" ] && [ -s "$own/secrets-inherited.sh" ] || return 0
  for variable in $(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }'); do
    [ "$variable" = PATH ] || command unset "$variable"
  done 2>/dev/null
  set -- "$name" "$dir" "$own" "$attempts" "$last_owner" "$dependency"
  command . "$own/secrets-inherited.sh" 2>/dev/null
  find_slurm
  name=$1 dir=$2 own=$3 attempts=$4 last_owner=$5 dependency=$6 array=0
  # The node's own folder for the last attempt is gone.
  [ -d "${TMPDIR-}" ] || unset TMPDIR
}

mark messages
[ -z "$needs_secrets" ] || [ -e "$own/secrets.sh" ] || refuse "its secrets are no longer on the cluster"
cd "${submit_dir:-$dir}" 2>/dev/null || refuse "there is no folder ${submit_dir:-$dir}"
printf %s "$take_over" >"$own/take-over.$$" && mv -f "$own/take-over.$$" "$own/take-over.sh" || cannot_write
# A task must not run beside as many others as --max-parallel allows.
if [ -n "$last_array" ] && [ -n "$(query squeue --noheader --jobs="$last_array" 2>/dev/null)" ]; then
  dependency=afterany:$last_array
fi
set -- "$own/take-over.sh" "$own" "$attempts" "$last_owner"
if [ -n "$header" ]; then
  open_entry "$attempts${own_id#"$id"}" "$@"
  set -- "$dir/$top/$script_path"
fi
{ answer=$(restore_variables && send "$@" </dev/null); } 2>&1
status=$?
accepted=$(accepted_in "$answer")
[ "$status" -ne 0 ] || [ -z "$accepted" ] || sh "$own/take-over.sh" "$own" "$attempts" "$last_owner" "${accepted%;*}${index:+_$index}"
[ ! -e "$own/cancelled" ] && [ ! -e "$dir/cancelled" ] || where_accepted cancel_ids ${accepted%;*}
mark answer "$status"
printf '%s\n' "$answer"
exit 0
