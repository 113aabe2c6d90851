# shellcheck shell=sh disable=SC2154,SC1091
# Runs the command of job $id on this machine, with the caller's own streams.

dir=$root/jobs/$id
# launch.sh would log in through stdin, which here is the command's.
if [ -e "$dir/login" ]; then
  load_login
  rm "$dir/login"
fi
. "$dir/job.sh"
. "$dir/folder.sh"
trap 'rm -f "$dir"/secrets*.sh' EXIT
# The command gets these too, and decides.
trap : HUP INT TERM

[ ! -e "$dir/packs/order" ] || unpack "$dir/work" || exit 125
[ "$outputs" != changed ] || list_all >"$dir/before"
: >"$dir/ready"
sh "$dir/launch.sh" "$dir" 1 "$(uname -n)"
