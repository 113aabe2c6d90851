# shellcheck shell=sh disable=SC2154,SC1091,SC2016
# Runs the command of job $id on this machine, with the caller's own streams.

dir=$root/jobs/$id
load_login
. "$dir/job.sh"
. "$dir/folder.sh"
. "$dir/unpack.sh"
trap 'rm -f "$dir"/secrets*.sh "$dir/login-pid"' EXIT
# The command gets these too, and decides.
trap : HUP INT TERM

[ ! -e "$dir/packs/order" ] || unpack "$dir/work" || exit 125
[ -L "$dir/work" ] || list_before >"$dir/before"
: >"$dir/ready"
# For stop.sh, which leaves its mark before it reads the pid.
(become_login && exec sh -c 'echo "$3 $$" >"$1/login-pid"; [ ! -e "$1/login-stopped" ] && exec sh "$1/launch.sh" "$@"' sh "$dir" 1 "$(uname -n)")
