# shellcheck shell=sh disable=SC2154,SC2034,SC2016,SC2030,SC2031
# Lays the files that an earlier job wrote over this job's folder. They are gathered in `inherited`, and leave it once
# the folder is ready, so that a job which is killed at any point gets them whole, and once.

# Chooses from the `describe` lines on stdin, and puts "link " or "copy " before each. Of a series of numbered checkpoints
# the newest is copied, as it may be half written, and is then written again. So are `ckpt_0`, `ckpt_1` and the like,
# which may be ranks, folds or slots that are saved in place; and `epochs10` is a setting. It exits 3 if the globs match nothing.
choose_inherited() {
  wanted=$wanted unwanted=$unwanted LC_ALL=C awk -F '|' '
    { match($0, /^[^|]*\|[^|]*\|[^|]*\|[^|]*\|/); path = substr($0, RLENGTH + 1); gsub("//n", "\n", path) }
    !sub(/^\.\//, "", path) || path ~ ENVIRON["unwanted"] { next }
    { has_written = 1 }
    path !~ ENVIRON["wanted"] { next }
    { lines[++count] = $0 }
    match(tolower(path), /((step|epoch|iter|iteration)([-_=]|s?\/)?|(checkpoint|ckpt|chkpt)s?[-_=\/]?)[0-9]+/) {
      is_vague[count] = tolower(substr(path, RSTART, 1)) == "c"
      series[count] = substr(path, 1, RSTART + RLENGTH - 1)
      match(series[count], /[0-9]+$/)
      number[count] = substr(series[count], RSTART) + 0
      series[count] = substr(series[count], 1, RSTART - 1)
      if (number[count] > newest[series[count]] + 0) newest[series[count]] = number[count]
      has[series[count], number[count]] = 1
      is_large[count] = $1 ~ /^8/ && $2 >= 1048576
    }
    END {
      for (at = 1; at <= count; at++) {
        is_old = is_large[at] && number[at] < newest[series[at]] + 0
        if (is_vague[at] && ((series[at], number[at] + 1) in has || (series[at], number[at] - 1) in has)) is_old = 0
        print (is_old ? "link " : "copy ") lines[at]
      }
      if (has_written && !count) exit 3
    }'
}

# copy_paths TO: copies the paths on stdin, which NULs end. GNU cp clones where it can, and on NFS lets the server copy.
copy_paths() {
  COPYFILE_DISABLE=1 xargs -0 sh -c '[ $# -eq 0 ] || cp -P --parents --reflink=auto --preserve=mode,timestamps "$@" "$0" 2>/dev/null || {
    chmod -R u+w "$0" && { tar -cf - "$@" || rm -rf "$0"; } | tar -xpof - -C "$0" && [ -d "$0" ]; }' "$1"
}

# link_paths TO: a link is safe only if nobody can write through it. What cannot be so linked is copied.
link_paths() {
  xargs -0 sh -c 'for path do
    mkdir -p "$0/${path%/*}" && ln "$path" "$0/$path" 2>/dev/null && chmod a-w "$path" 2>/dev/null && [ ! -w "$path" ] && continue
    rm -f "$0/$path" && cp -p "$path" "$0/$path" || exit 255
  done' "$1"
}

# take_files TO COMMAND: takes from the present folder what COMMAND lists, and never harms the originals.
take_files() {
  "$2" >"$1.all" || { echo "$PWD cannot be listed whole" && return 1; }
  choose_inherited <"$1.all" >"$1.chosen" || { echo "$nothing_matches" && return 1; }
  linked='link'
  if [ -z "$may_link" ] || [ "$(id -u)" = 0 ] || can_clone "$1"; then linked=none; fi
  LC_ALL=C grep -av "^$linked " "$1.chosen" | paths_of | copy_paths "$1" && make_writable "$1" &&
    { LC_ALL=C grep -a "^$linked " "$1.chosen" | paths_of | link_paths "$1"; }
}

# can_clone TO: tries it with a file that would else be linked.
can_clone() {
  LC_ALL=C grep -a '^link ' "$1.chosen" | sed 1q | paths_of | xargs -0 sh -c 'cp --reflink=always "$1" "$0"' "$1.clone"
} 2>/dev/null

# An earlier resume may have write-protected the originals.
make_writable() { find "$1" ! -type l ! -perm -200 -exec chmod u+w {} +; }

list_all() { list_existing .; }

# What the earlier job listed at its end, on another node, may take $disk_lag seconds to show.
await_listed() {
  patience=$disk_lag
  while [ "$patience" -gt 0 ] && [ -e "$dir/outputs" ] && ! paths_of <"$dir/outputs" | describe >/dev/null 2>&1; do
    patience=$((patience - 1))
    sleep 1
  done
}

# take_written TO ORIGIN: from the job whose project is ORIGIN, as `ID/work/PREFIX`.
take_written() (
  name=${2%%/*} prefix=${2#*/work} prefix=${prefix#/} node_folder=yes
  dir=$earlier_jobs/$name
  if [ -e "$dir/ready" ] || [ -e "$dir/launched" ] || [ -e "$dir/before" ]; then
    cd "$earlier_jobs/$2" && await_listed && take_files "$1" list_written
  elif [ ! -d "$earlier_jobs/${name%.*}" ] || { [ -e "$dir/started" ] && [ ! -e "$dir/ready.new" ]; }; then
    echo "the files of $name are gone" && exit 1
  elif grep -qs '^inherits=yes' "$earlier_jobs/${name%.*}/job.sh"; then
    echo "$name ended before it had got the files of the job that it resumes. Resume that one" && exit 1
  fi
)

# A link into the earlier job's folder would let this job write there. One into a prepared environment is made afresh.
turn_links() (
  cd "$1" && prefix=$prefix find . -type l -exec sh -c 'for link do
    target=$(readlink "$link")
    case $target in
      /*/envs/*/copy/*) rm -f "$link" ;;
      /*/jobs/"$0"*/work/*)
        path=${target#*/jobs/"$0"*/work/} path=${path#"$prefix"/} rest=${link#./}
        [ -e "./$path" ] || continue
        while [ "${rest#*/}" != "$rest" ]; do path=../$path rest=${rest#*/}; done
        rm -f "$link" && ln -s -- "$path" "$link" || exit
        ;;
    esac
  done' "$earlier_id" {} +
)

# What is staged is a copy, a link to a folder on this disk, or for a task whose files match no glob, nothing.
gather_from_origin() (
  to=$dir/inheriting/files from=$staged/work${is_per_task:+/$task}
  rm -rf "$dir/inheriting" && mkdir -p "$to" || exit
  trap 'rm -rf "$dir/inheriting"' EXIT
  if [ -n "$origin" ]; then
    take_written "$to" "$origin${is_per_task:+.$task}/work/$origin_prefix"
  elif [ -L "$from" ]; then
    from=$(readlink "$from") && take_written "$to" "${from#*../jobs/}"
  elif [ ! -d "$from" ]; then
    if [ -n "$is_per_task" ] && [ -d "$staged/work" ]; then echo "$nothing_matches"; else echo "the files in $from are gone"; fi
    false
  elif ! grep -qsx "${from#"$staged"/} $(($(find "$from" ! -type d | wc -l)))" "$staged/counts"; then
    echo "some of the files in $from have gone while the job waited, perhaps in a purge" && false
  elif [ -n "$is_sole_heir" ]; then
    to=$from && make_writable "$to"
  else
    cd "$from" && take_files "$to" list_all
  fi && mv "$to" "$dir/inherited"
)

gather_inherited() { { [ -d "$dir/inherited" ] || gather_from_origin; } && turn_links "$dir/inherited"; }

# move_over FROM TO: moves all of a folder into another, in place of what is there. It can go on after a kill.
move_over() (
  for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    [ -e "$from" ] || [ -L "$from" ] || continue
    to=$2/${from##*/}
    if [ -d "$from" ] && [ ! -L "$from" ] && [ -d "$to" ] && [ ! -L "$to" ]; then move_over "$from" "$to"; else rm -rf "$to" && mv "$from" "$to"; fi || exit
  done
  rmdir "$1"
)
