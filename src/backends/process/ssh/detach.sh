# shellcheck shell=sh disable=SC2154
# After install.sh: starts the job in $dir with the words "$@", so that it outlives this session.

set -- sh "$dir/start.sh" "$dir" "$@"
# With `&`, all of the job's processes would start with INT ignored. An older setsid, or none, leaves no other way.
# shellcheck disable=SC2016,SC2046
if setsid -f true 2>/dev/null; then set -- setsid -f "$@"; else set -- sh -c '"$@" &' sh $(command -v setsid) "$@"; fi
! ends_with_session || set -- systemd-run --user --scope --quiet "$@"
# A job sees only the GPUs that it has been given. The pipe closes once it has tried for the claim.
owner=$(cd / && become_login && export CUDA_VISIBLE_DEVICES='' && exec "$@" </dev/null 2>/dev/null)
[ -n "$owner" ] || fail "could not start the job in $dir." "See that its disk and /tmp have room."
mark owner "$owner"
