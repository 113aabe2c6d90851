# shellcheck shell=sh disable=SC2154,SC2016
# A sweep's task may work on its node's own disk, under $node_folder. What it wrote goes to the shared disk at its end.

on_node() { [ -n "$node_folder" ] && [ -L "$dir/work" ]; }

# Leaves $dir/work as a link to the copy, with the files of earlier attempts in it.
make_node_folder() {
  copy=$(mktemp -d "$node_folder/sortie-$id.XXXXXX") || return
  if [ -L "$dir/work" ]; then rm -f "$dir/work"; elif [ -d "$dir/work" ]; then mv "$dir/work" "$dir/kept"; fi
  ln -s "$copy/work" "$dir/work" && unpack "$copy/work" && list_all >"$dir/before" || return
  [ ! -d "$dir/kept" ] || cp -pRP "$dir/kept/." "$copy/work/"
}

# After the outputs are listed. It keeps all that has changed, as a checkpoint need not be among them.
keep_node_files() {
  copy=$(readlink "$dir/work")
  rm -rf "$dir/keeping" && mkdir -p "$dir/keeping/$prefix" || return
  if [ -e "$dir/ready" ]; then
    { cat "$dir/outputs" && outputs=changed list_outputs; } | cut -d '|' -f 5- | LC_ALL=C sort -u |
      LC_ALL=C awk '{ gsub("//n", "\001"); print }' | LC_ALL=C tr '\n\001' '\000\n' | (
      cd "$copy/$prefix" &&
        COPYFILE_DISABLE=1 xargs -0 sh -c '[ $# -eq 0 ] || { tar -cf - "$@" || rm -rf "$0"; } | tar -xpof - -C "$0"' "$dir/keeping/$prefix"
    ) && [ -d "$dir/keeping/$prefix" ] || return
  elif [ -d "$dir/kept" ]; then
    rm -rf "$dir/keeping" && mv "$dir/kept" "$dir/keeping"
  fi
  rm -f "$dir/work" && mv "$dir/keeping" "$dir/work" || return
  rm -rf "$dir/kept" "${copy%/work}" 2>/dev/null
  return 0
}
