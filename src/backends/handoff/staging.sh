# shellcheck shell=sh disable=SC2154
# Works on what is staged for job $id, in `staged/$id` under $root. Other paths are relative to that folder.

staged=$root/staged/$id

# take_over ID...: gets what was staged for the first of these jobs that has anything.
take_over() {
  for other do [ -d "$staged" ] || [ ! -d "$root/staged/$other" ] || mv "$root/staged/$other" "$staged" 2>/dev/null; done
}

enter() { mkdir -p "$staged" && cd "$staged" || exit; }

# link_to TARGET PATH
link_to() { mkdir -p "$(dirname "$2")" && rm -rf "$2" && ln -s "$1" "$2" || exit; }

# put_in_place FROM PATH [KEEPS]: a task's folder shows only once it is whole.
put_in_place() {
  mkdir -p "$1" "${2%/*}" || exit
  if [ -n "${3-}" ]; then rm -rf "$1.copy" && cp -pRP "$1" "$1.copy" && mv "$1.copy" "$2"; else mv "$1" "$2"; fi || exit
}

# note_counts SLOT [TASKS]
note_counts() {
  if [ -n "$2" ]; then set -- "$1"/*; else set -- "$1"; fi
  for folder do [ ! -d "$folder" ] || echo "$folder $(($(find "$folder" ! -type d | wc -l)))"; done >counts || exit
}

size_and_time() { stat -c '%s %Y' "$1" 2>/dev/null || stat -f '%z %m' "$1" 2>/dev/null; }

# seed SLOT PATH 'SIZE MTIME': copies a file that one of the folders in $donors seems to have. The transfer verifies it.
seed() {
  [ "$(size_and_time "$1/$2")" != "$3" ] || return 0
  eval "set -- \"\$@\" $donors"
  to=$1/$2 path=$2 wanted=$3
  shift 3
  for donor do
    from=$root/$donor/$path
    [ -f "$from" ] && [ ! -L "$from" ] && [ "$(size_and_time "$from")" = "$wanted" ] && mkdir -p "${to%/*}" || continue
    { cp -p --reflink=auto "$from" seed || cp -p "$from" seed; } && mv -f seed "$to" && mark seeded && return
    rm -f seed
  done 2>/dev/null
  return 0
}
