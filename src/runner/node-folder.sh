# shellcheck shell=sh disable=SC2154,SC2016
# The ways in which a sweep's tasks spare the shared disk.
# A task may work on its node's own disk, under $node_folder. What it wrote goes to the shared disk at its end.
# There it is `work` between attempts, and `kept` during one.

on_node() { [ -n "$node_folder" ] && [ -L "$dir/work" ]; }

# Leaves $dir/work as a link to the copy, with the files of earlier attempts in it.
make_node_folder() {
  # An attempt that was killed left its files on its node, which may be this one.
  if [ -L "$dir/work" ] && [ -d "$dir/work" ] && [ -e "$dir/launched" ]; then keep_node_files || return; fi
  if [ -L "$dir/work" ] && [ -e "$dir/launched" ]; then say "an earlier attempt left files on another node, in $(readlink "$dir/work")"; fi
  rm -f "$dir/launched"
  # A kill came between the two steps that put a whole copy in its place.
  [ -L "$dir/work" ] || [ -e "$dir/work" ] || [ ! -d "$dir/keeping" ] || mv "$dir/keeping" "$dir/work" || return
  copy=$(mktemp -d "$node_folder/sortie-$id.XXXXXX") || return
  if [ -L "$dir/work" ]; then rm -f "$dir/work"; elif [ -d "$dir/work" ]; then rm -rf "$dir/kept" && mv "$dir/work" "$dir/kept" || return; fi
  ln -s "$copy/work" "$dir/work" && unpack "$copy/work" "$dir/kept" && list_before >"$dir/before" || return
  [ ! -d "$dir/kept" ] || cp -pRP "$dir/kept/." "$copy/work/"
}

# The paths in the `describe` lines on stdin, each once and ended by a NUL.
paths_of() {
  cut -d '|' -f 5- | LC_ALL=C sort -u | LC_ALL=C awk '/^\.\// { gsub("//n", "\001"); print }' | LC_ALL=C tr '\n\001' '\000\n'
}

# Keeps all that the task wrote, as a checkpoint need not be an output. The node's copy goes only if that was whole.
# A scheduler's TERM reaches every process of a job, and must not cut the copy short.
keep_node_files() (
  trap '' TERM HUP INT USR1 USR2
  copy=$(readlink "$dir/work")
  rm -rf "$dir/keeping" "$dir/keeping.failed" && mkdir -p "$dir/keeping/$prefix" || exit
  if [ -e "$dir/launched" ] || [ -e "$dir/ready" ]; then
    { cat "$dir/outputs" 2>/dev/null; list_written || : >"$dir/keeping.failed"; } | paths_of | (
      cd "$copy/$prefix" &&
        COPYFILE_DISABLE=1 xargs -0 sh -c '[ $# -eq 0 ] || { tar -cf - "$@" || rm -rf "$0"; } | tar -xpof - -C "$0"' "$dir/keeping/$prefix"
    ) && [ -d "$dir/keeping/$prefix" ] && [ ! -e "$dir/keeping.failed" ] || exit
  elif [ -d "$dir/kept" ]; then
    rm -rf "$dir/keeping" && mv "$dir/kept" "$dir/keeping"
  fi
  rm -f "$dir/work" && mv "$dir/keeping" "$dir/work" || exit
  rm -rf "$dir/kept" "${copy%/work}" 2>/dev/null
  exit 0
)

# A task of a large sweep works on the shared disk, and at its end removes the snapshot's files that it left unchanged.
trim_folder() (
  [ -n "$trims" ] && [ -e "$dir/outputs" ] && [ "$cause" != signal ] && cd "$dir/work/$prefix" || exit 0
  rm -rf "$dir/kept" && : >"$dir/trimmed" || exit 0
  list_existing . | dir=$dir LC_ALL=C awk '
    BEGIN {
      while ((getline line <(ENVIRON["dir"] "/before")) > 0) unchanged[line]
      while ((getline line <(ENVIRON["dir"] "/outputs")) > 0) delete unchanged[line]
    }
    $0 in unchanged' | paths_of | xargs -0 rm -f --
  find . -depth -type d ! -name . -exec rmdir {} +
  # Only the lines of the files that stay are still of use.
  LC_ALL=C awk 'FILENAME ~ /outputs$/ { stays[$0]; next } $0 == "whole" || $0 in stays' "$dir/outputs" "$dir/before" |
    cat >"$dir/before.new" && mv -f "$dir/before.new" "$dir/before"
) 2>/dev/null

# For a task that is requeued after its end.
restore_folder() {
  [ -d "$dir/kept" ] || mv "$dir/work" "$dir/kept" || return
  unpack "$dir/work" "$dir/kept" && keep_listing before list_before && set_canary <"$dir/before" || return
  cp -pRP "$dir/kept/." "$dir/work/" || return
  rm -f "$dir/trimmed" && rm -rf "$dir/kept"
}
