# shellcheck shell=sh disable=SC2154
# Takes the claim on the attempt that follows the first $after of run $id, in $candidate's name.

dir=$root/jobs/$id
# A cancel from any machine ends the job. Reading the folder makes NFS look again.
set -- "$dir"/*
[ ! -e "$dir/cancelled" ] || candidate=$id
# A purge may have taken the claim of an attempt that has started.
if read -r started _ <"$dir/started" && [ "$started" -gt "$after" ]; then candidate=$id; fi 2>/dev/null
claim "$dir/after-$after" "$candidate" || cannot_write
mark owner "$owner"
