# shellcheck shell=sh disable=SC2154,SC2016
# Takes a tar from stdin: files as INDEX/NAME, with one INDEX for each folder; `order`; and the `digest` of them all.
# The caller then calls `enter` and `place` for each folder.

mkdir -p "$base" && cd "$base" || fail "cannot make the folder $base." "Check the path and its permissions."
base=$PWD
[ ! -L "$partial" ] || fail "$base/$partial is a link." "Remove it."
staged=$base/$partial/$(uname -n).$$
trap 'rm -rf "$staged"; rmdir "$base/$partial" 2>/dev/null' EXIT
trap 'exit 1' HUP PIPE TERM
# tar complains once for each file.
said=$({ mkdir -p "$staged" && tar -xof - -C "$staged"; } 2>&1) ||
  fail "cannot write to $base: $(printf %s "$said" | head -n 1)" "Check its space and its permissions."
[ -e "$staged/digest" ] || fail "the upload was cut short."
found=$(cd "$staged" && xargs -0 cat <order | sha256)
[ "${found%% *}" = "$(cat "$staged/digest")" ] || fail "files for $base were damaged on the way." "Try again."

# enter FOLDER_NAME...: sets $to. A link on the way could lead anywhere, so none is followed.
enter() {
  to=$base
  for name do
    to=$to/$name
    [ ! -L "$to" ] || fail "$to is a link, and nothing is written through one." "Remove it, or copy to where it leads."
    [ -d "$to" ] || mkdir "$to" || [ -d "$to" ] || fail "cannot make the folder $to." "Move what is in its way."
  done
}

# set_aside NUMBER NAME: gives a file in $to a free name, and tells how that ends.
set_aside() {
  [ -f "$to/$2" ] || return 0
  suffix=.edited count=1
  while [ -e "$to/$2$suffix" ] || [ -L "$to/$2$suffix" ]; do count=$((count + 1)) && suffix=.edited.$count; done
  mv "$to/$2" "$to/$2$suffix" || fail "cannot rename $to/$2." "Check the permissions of its folder."
  mark aside "$1" "$suffix"
}

# place INDEX
place() {
  find "$staged/$1" -type f -exec sh -c 'mv -f "$@" "$0"' "$to/" {} + ||
    fail "cannot put the files in $to." "Move what is in their way, or check its permissions."
}
