# shellcheck shell=sh disable=SC2154
# Makes $held stand for the image that $image_file is now, for a job that is sent later.

create_root
# A missing file is for the submission to refuse, as the jobs before this one may yet make it.
[ -e "$image_file" ] || exit 0
mkdir -p "${held%/*}" && rm -f "$held" || cannot_write
case $image_file in
  "${held%/*}/ready") { ln "$image_file" "$held" 2>/dev/null || cp "$image_file" "$held"; } && touch "$held" ;;
  *) ln -s "$(readlink -f "$image_file")" "$held" ;;
esac || cannot_write
