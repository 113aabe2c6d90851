# shellcheck shell=sh disable=SC2154,SC2034,SC1091
# Makes the folder that the command runs in ready for an attempt, without harming what an earlier one left there.

# keep_listing FILE COMMAND: a whole listing, or no file. busybox's awk does not tell of a full disk, and cat does.
keep_listing() {
  rm -f "$dir/$1.failed"
  { "$2" || true >"$dir/$1.failed"; } | cat >"$dir/$1.new" && [ ! -e "$dir/$1.failed" ] && mv -f "$dir/$1.new" "$dir/$1"
}

# A purge may take any mark, so a folder that is there counts as used unless `ready.new` says that it is half made.
may_be_used() {
  [ -z "$node_folder" ] && [ -d "$dir/work" ] && [ ! -L "$dir/work" ] && [ ! -e "$dir/ready.new" ] || return
  # A checkout is there before the first attempt.
  [ -e "$dir/packs/order" ] || [ "$attempt" -gt 1 ] || [ -e "$dir/before" ] || [ -e "$dir/launched" ]
}

make_folder() {
  [ -z "$is_array" ] || join_array_folder || return
  [ ! -e "$dir/trimmed" ] || restore_folder || return
  if [ -e "$dir/ready" ] && [ -z "$node_folder" ]; then
    mend_folder
    return
  fi
  rm -f "$dir/ready"
  may_be_used || true >"$dir/ready.new" || return
  (
    [ ! -e "$dir/point.sh" ] || . "$dir/point.sh"
    print_params
  ) >"$dir/params.json" || return
  if [ ! -e "$dir/ready.new" ]; then
    # With today's time, it would pass the job's own files off as the snapshot's.
    touch -t 198001020000 "$dir/ready" && mend_folder
    return
  fi
  if [ -n "$node_folder" ]; then
    make_node_folder && rm "$dir/ready.new" && : >"$dir/ready"
    return
  fi
  if [ -z "$is_array" ] && { [ -e "$dir/packs/order" ] || { [ -e "$dir/checkout" ] && [ ! -d "$dir/work" ]; }; } && ! unpack "$dir/work"; then
    # It may have filled the disk, and the exit record needs room.
    rm -rf "$dir/work"
    return 1
  fi
  if [ ! -L "$dir/work" ]; then keep_listing before list_before && set_canary <"$dir/before" || return; fi
  rm "$dir/ready.new" && : >"$dir/ready"
}

# A purge may have damaged the prepared environment while the job queued.
check_environment() {
  (. "$dir/environment.sh" && has_build) && return
  say "the prepared environment is damaged, so it is being built again"
  { sh "$dir/prepare.sh" "$dir" </dev/null 2>&1 | to_log; } &
  child=$!
  wait_for "$child"
  child='' code=125
  [ -n "$cause" ] || (. "$dir/environment.sh" && has_build) && return
  say "could not build the environment on $(uname -n); submit the job again"
  cause=setup
}
