# shellcheck shell=sh disable=SC2154,SC2016
# Takes a tar from stdin: files as INDEX/NAME, with one INDEX for each folder; `order`; and the `digest` of them all.
# The caller then calls `place` for each folder.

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

# place INDEX FOLDER_NAME...: a link on the way could lead anywhere, so none is followed.
place() {
  from=$staged/$1 to=$base
  shift
  for name do
    to=$to/$name
    [ ! -L "$to" ] || fail "$to is a link, and nothing is written through one." "Remove it, or copy to where it leads."
    [ -d "$to" ] || mkdir "$to" || [ -d "$to" ] || fail "cannot make the folder $to." "Move what is in its way."
  done
  find "$from" -type f -exec sh -c 'mv -f "$@" "$0"' "$to/" {} + ||
    fail "cannot put the files in $to." "Move what is in their way, or check its permissions."
}
