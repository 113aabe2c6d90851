# shellcheck shell=sh disable=SC2154,SC1091,SC2016
# Builds $environment from a copy of job $id's files, by running $recipe there. The caller defines check_files.

open_root
load_login
dir=$root/jobs/$id
. "$dir/job.sh"
. "$dir/unpack.sh"
build_once "$root/envs/$environment"

if [ -e "$dir/packs/order" ]; then
  unpack "$place/copy"
else
  rm -rf "$place/copy" && cp -Rp "$dir/work" "$place/copy"
fi || cannot_write
cd -P "$place/copy/$prefix" || exit
copy=$PWD

# check_file PATH DIGEST: the environment is named after these contents.
check_file() {
  digest=$(sha256 <"$1") && [ "${digest%% *}" = "$2" ] && return
  fail "$1, which prepare names, was not sent as it is now." "See that it is not ignored, and submit again."
}
check_files

mark output
[ -z "${MODULESHOME-}" ] || [ -n "$in_image" ] || recipe='. "$MODULESHOME/init/bash"
'$recipe
eval "set -- $in_image"
(
  unset VIRTUAL_ENV
  export UV_PROJECT_ENVIRONMENT="$copy/.venv"
  exec "$@" sh -c 'cd "$0" && exec "$(command -v bash || echo sh)" -c "$1"' "$copy" "$recipe"
) </dev/null 2>&1 3>&- ||
  fail "prepare failed with status $?." "$advice"

# An editable install points into this copy. Each job must import its own files instead, so note where they lie.
for file in .venv/lib/python*/site-packages/*.pth .venv/lib/python*/site-packages/__editable__*finder.py; do
  [ -e "$file" ] || continue
  copy=$copy awk '
    FILENAME ~ /pth$/ && index($0 "/", ENVIRON["copy"] "/") == 1 { print substr($0, length(ENVIRON["copy"]) + 1) }
    /^MAPPING/ {
      for (rest = $0; (at = index(rest, ENVIRON["copy"] "/")); ) {
        rest = substr(rest, at + length(ENVIRON["copy"]))
        path = rest
        sub("\047.*", "", path)
        sub("/[^/]*$", "", path)
        print path
      }
    }' "$file"
done | sort -u >"$place/python-path"
printf '%s\n' "$copy" >"$place/ready.new" && mv "$place/ready.new" "$place/ready" || cannot_write
