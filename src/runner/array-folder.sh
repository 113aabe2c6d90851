# shellcheck shell=sh disable=SC2154,SC2034,SC2317,SC2030,SC2031
# The tasks of sbatch's --array all work in the array's own folder, as they do under sbatch. Each one's `work` is a link to that.

# So a task has no outputs of its own.
[ -z "$is_array" ] || array_outputs=$outputs outputs=none

# await_path PATH SECONDS
await_path() {
  deadline=$(($(date +%s) + $2))
  # Reading the folder makes NFS look again.
  until [ -e "$1" ] || { ls "${1%/*}" >/dev/null && [ -e "$1" ]; }; do
    [ "$(date +%s)" -lt "$deadline" ] && ! is_cancelled || return 1
    sleep 0.2 2>/dev/null || sleep 1
  done
}

# Any task may be killed at any time, so none holds a lock. Of those that have a whole copy, one takes the claim `unpacked`.
offer_copy() {
  # Waiting for the first task only saves work.
  claim "$array/unpacker" "$task" && [ "$owner" != "$task" ] && [ ! -e "$array.$owner/exit" ] &&
    await_path "$array/work" 60 && return
  ! is_cancelled && gather_if_heir && unpack "$dir/unpacking/work" "$dir/inherited" || return
  # Listings go by a log's inode, so the array's folder gets an empty one.
  (dir=$dir/unpacking && true >"$dir/log" && keep_listing before list_before && set_canary <"$dir/before" && note_sums) &&
    lay_inherited_over "$dir/unpacking/work" && claim "$array/unpacked" "$task"
}

# Any task can finish this. `work` comes last, and in one step.
place_copy() {
  claim "$array/unpacked" "$task" || return
  for part in log before canary sums; do mv "$array.$owner/unpacking/$part" "$array/"; done
  true >>"$array/ready"
  mv "$array.$owner/unpacking/work" "$array/"
  await_path "$array/work" "$disk_lag"
} 2>/dev/null

mend_array_folder() (
  own=$dir dir=$array
  to_log() { cat >>"$own/log"; }
  # One task at a time.
  mkdir "$dir/mending" 2>/dev/null || { await_path "$dir/canary" 60 || true && exit; }
  mend_folder
  status=$?
  rm -rf "$dir/mending"
  exit "$status"
)

join_array_folder() {
  array=${dir%.*}
  rm -f "$array/over/$task" "$array/exit" "$array/outputs"
  # A workdir is there already.
  [ ! -L "$array/work" ] || return 0
  if ! await_path "$array/work" 0; then
    [ -e "$array/unpacked" ] || offer_copy || { rm -rf "$dir/unpacking" && return 1; }
    place_copy
    [ ! -d "$array/work" ] || rm -rf "$dir/unpacking"
  fi
  await_path "$array/canary" 0 && [ -z "$(find "$array/canary" -atime +6)" ] || mend_array_folder
}

# The last task lists the folder's outputs, so that a client can tell files that lag, or that are gone, from none.
leave_array_folder() (
  own=$dir dir=${dir%.*} outputs=$array_outputs
  mkdir -p "$dir/over" && true >"$dir/over/$task" || exit
  set -- "$dir"/over/*
  [ $# -ge "$tasks" ] && list_outputs | cat >"$own/outputs.new" && mv -f "$own/outputs.new" "$dir/outputs" &&
    echo "1 0 exit $(date +%s) 0" >"$dir/exit"
) 2>/dev/null
