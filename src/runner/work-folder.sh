# shellcheck shell=sh disable=SC2016,SC2154,SC2034,SC1091
# Makes the folder that the command runs in ready for an attempt, without harming what an earlier one left there.

# keep_listing FILE COMMAND: a whole listing, or no file. busybox's awk does not tell of a full disk, and cat does.
keep_listing() {
  rm -f "$dir/$1.failed"
  { "$2" || true >"$dir/$1.failed"; } | cat >"$dir/$1.new" && [ ! -e "$dir/$1.failed" ] && mv -f "$dir/$1.new" "$dir/$1"
}

sum_files() { paths_of <"$dir/before" | xargs -0 sh -c '[ $# -eq 0 ] || find "$@" -prune -type f -exec cksum {} +' sh; }

# Some FUSE disks keep no ctime. There only its content tells of an edit that left a file its size and time.
note_sums() (
  # The canary has just been dated back.
  times=$(stat -c '%Y %Z' "$dir/canary") && [ "${times% *}" = "${times#* }" ] || exit 0
  cd "$dir/work/$prefix" && sum_files >"$dir/sums"
  true
) 2>/dev/null

# Gives each file with such an edit the present time, which every later listing shows.
reveal_edits() (
  cd "$dir/work/$prefix" || exit 0
  sum_files | sums=$dir/sums LC_ALL=C awk '
    BEGIN { while ((getline <ENVIRON["sums"]) > 0) sum[substr($0, length($1) + 1)] = $1 }
    { rest = substr($0, length($1) + 1) }
    rest in sum && sum[rest] != $1 { print substr(rest, length($2) + 3) }' |
    while IFS= read -r path; do find "$path" -prune ! -newer "$dir/sums" -exec touch -c {} +; done
) 2>/dev/null

# A purge may take any mark, so a folder that is there counts as used unless `ready.new` says that it is half made.
may_be_used() {
  [ -z "$node_folder" ] && [ -d "$dir/work" ] && [ ! -L "$dir/work" ] && [ ! -e "$dir/ready.new" ] || return
  # A checkout is there before the first attempt.
  [ -e "$dir/packs/order" ] || [ "$attempt" -gt $((${attempts_before:-0} + 1)) ] || [ -e "$dir/before" ] || [ -e "$dir/launched" ]
}

# Only a folder that is being made gets an earlier job's files, so that happens once.
gather_if_heir() { [ -z "$inherits" ] || gather_inherited; }

# lay_inherited_over WORK: after the listing `before`, so that they count as written by this job.
lay_inherited_over() { [ -z "$inherits" ] || [ ! -d "$dir/inherited" ] || move_over "$dir/inherited" "$1/$prefix"; }

# On a node, a task starts with them as it does with an earlier attempt's files.
keep_inherited() {
  [ -n "$inherits" ] || return 0
  for earlier in work kept keeping launched; do [ ! -e "$dir/$earlier" ] && [ ! -L "$dir/$earlier" ] || return 0; done
  gather_inherited || return
  [ -z "$prefix" ] || mkdir -p "$(dirname "$dir/kept/$prefix")" || return
  mv "$dir/inherited" "$dir/kept${prefix:+/$prefix}"
}

make_folder() {
  [ -z "$is_array" ] || join_array_folder || return
  [ ! -e "$dir/trimmed" ] || restore_folder || return
  if [ -e "$dir/ready" ] && [ -z "$node_folder" ]; then
    lay_inherited_over "$dir/work" && mend_folder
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
    touch -t 198001020000 "$dir/ready" && lay_inherited_over "$dir/work" && mend_folder
    return
  fi
  if [ -n "$node_folder" ]; then
    keep_inherited && make_node_folder && rm "$dir/ready.new" && : >"$dir/ready"
    return
  fi
  [ -L "$dir/work" ] || gather_if_heir || return
  if [ -z "$is_array" ] && { [ -e "$dir/packs/order" ] || { [ -e "$dir/checkout" ] && [ ! -d "$dir/work" ]; }; } && ! unpack "$dir/work"; then
    # It may have filled the disk, and the exit record needs room.
    rm -rf "$dir/work"
    return 1
  fi
  [ ! -d "$dir/inherited" ] || date_back "$dir/work" "$dir/inherited" || return
  if [ ! -L "$dir/work" ]; then keep_listing before list_before && set_canary <"$dir/before" && note_sums || return; fi
  rm "$dir/ready.new" && : >"$dir/ready" && lay_inherited_over "$dir/work"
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
