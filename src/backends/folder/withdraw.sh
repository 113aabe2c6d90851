# shellcheck shell=sh disable=SC2154
# Takes job $id's claim so that it can never run, unless it has started.

create_root
claim "$root/claims/$id" withdrawn || cannot_write
[ "$owner" != withdrawn ] || rm -rf "$root/jobs/$id"
mark owner "$owner"
