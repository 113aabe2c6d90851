# shellcheck shell=sh disable=SC2154
# Takes a tar from stdin: new packs, and the folder of job $id if there is one. Nothing shows until it is whole.

create_root
mark root
printf %s "$root"
mark received
incoming=$root/incoming/$id.$$
trap 'rm -rf "$incoming"' EXIT
trap 'exit 1' HUP PIPE TERM
mkdir -p "$incoming" && tar -xof - -C "$incoming" || cannot_write
[ -e "$incoming/complete" ] || fail "the upload was cut short."
[ ! -d "$incoming/packs" ] || mv -f "$incoming"/packs/* "$root/packs/" || cannot_write
