# shellcheck shell=sh disable=SC2154
# Puts the adapters for Python's frameworks on its path. The client adds a call of sortie_adapter for each file.

# sortie_adapter NAME TEXT. Several ranks may write it at once.
sortie_adapter() {
  [ ! -s "$sortie_dir/frameworks/$1" ] || return 0
  sortie_draft=$sortie_dir/frameworks/$1.$sortie_rank.$$
  mkdir -p "$sortie_dir/frameworks" && printf %s "$2" >"$sortie_draft" && mv -f "$sortie_draft" "$sortie_dir/frameworks/$1" ||
    sortie_fail "cannot write to $sortie_dir"
}

export PYTHONPATH="$sortie_dir/frameworks${PYTHONPATH:+:$PYTHONPATH}"
