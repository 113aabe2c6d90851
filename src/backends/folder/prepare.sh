# shellcheck shell=sh disable=SC2154,SC1091,SC2016,SC2034
# Gives job $id, or the job in the folder $1, a build of its environment. If none fits, it runs $recipe in a copy of
# the job's files. The caller defines check_files.

dir=${1:-$root/jobs/$id}
case $dir in /*) ;; *) dir=$HOME/$dir ;; esac
root=${dir%/jobs/*}
. "$dir/job.sh"
. "$dir/unpack.sh"
. "$dir/environment.sh"
! has_build || exit 0
# A job has the login's environment already.
[ $# -gt 0 ] || load_login
build_once "$root/envs/$environment"
! find_build || exit 0

# A new folder, as jobs may still be running in a damaged one.
build=$(mktemp -d "$place/XXXXXX") || cannot_write
unfinished=$build
chmod "$(umask -S)" "$build"
if [ -e "$dir/packs/order" ]; then unpack "$build/copy"; else cp -RPp "$dir/work/." "$build/copy"; fi || cannot_write
cd -P "$build/copy" || exit
top=$PWD
cd -P "./$prefix" || exit
copy=$PWD

# check_file PATH DIGEST: the environment is named after these contents.
check_file() {
  digest=$(sha256 <"$1") && [ "${digest%% *}" = "$2" ] && return
  fail "$1, which prepare names, was not sent as it is now." "See that it is not ignored, and submit again."
}
check_files
cd "$top" && watch_sources || cannot_write

mark output
script='[ -z "${BASH-}" ] || . "$1/shell-functions.sh"
'$recipe
[ -z "$in_image" ] || unset SORTIE_FUNCTIONS
eval "set -- $in_image"
(
  unset VIRTUAL_ENV
  export UV_PROJECT_ENVIRONMENT="$copy/.venv"
  set -- "$@" sh -c 'cd "$0" && exec "$(command -v bash || echo sh)" -c "$1" prepare "$2"' "$copy" "$script" "$dir"
  become_login && exec "$@"
) </dev/null 2>&1 3>&- ||
  fail "prepare failed with status $?." "$advice"

note_inputs && remove_unused_sources && describe_tools "$build" >"$build/tools" || cannot_write
digest_inputs "$build" <"$build/sources" >"$build/inputs" && rm -f "$build/sources" "$build/unread" "$build/made" || cannot_write
contents=$(list_build "$build") && printf '%s\n' "$contents" >"$build/contents" && source_key >"$build/fits" || cannot_write
printf '%s\n' "$copy" >"$build/ready.new" && mv "$build/ready.new" "$build/ready" || cannot_write
unfinished=
use_build "$build" || cannot_write
