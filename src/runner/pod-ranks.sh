# shellcheck shell=sh disable=SC2154,SC2034
# Which of a job's pods this is. Of several, each goes by the name ID.RANK.

job=$id rank=0 first_node='' is_guest=''
if [ "$ranks" -gt 1 ]; then rank=$JOB_COMPLETION_INDEX id=$id.$JOB_COMPLETION_INDEX; fi
dir=$root/jobs/$job
# On a workspace, the other ranks work in the first one's folder, and have only a log and a record of their own.
if [ -n "$keeps_files" ] && [ "$rank" -gt 0 ]; then is_guest=yes dir=$root/jobs/$id; fi

join_first_rank() {
  problem="rank 0 could not make the job's folder."
  # Reading the folder makes NFS look again.
  until set -- "$root/jobs/$job"/* && [ -e "$root/jobs/$job/ready" ]; do
    [ -z "$stopped" ] && [ ! -e "$root/jobs/$job/exit" ] || return 1
    pause 0.2
  done
  mkdir -p "$dir" || return
  for file in $files; do cat "$here/$file".[0-9]* >"$dir/$file" || return; done
  echo outputs=none >>"$dir/job.sh" && ln -sfn "../$job/work" "$dir/work"
}

# Sets $first_node, and gives its name two minutes to resolve, for the sake of programs that try only once.
find_first_rank() {
  own_name=$(hostname -f 2>/dev/null)
  case $own_name in *."$job".*) first_node=$job-0.${own_name#*.} ;; *) first_node=$job-0.$job ;; esac
  if command -v getent >/dev/null; then set -- getent hosts; else set -- nslookup -type=a; fi
  [ "$rank" -gt 0 ] && command -v "$1" >/dev/null || return 0
  deadline=$(($(date +%s) + 120))
  until "$@" "$first_node" >/dev/null 2>&1 || [ -n "$stopped" ] || [ "$(date +%s)" -ge "$deadline" ]; do pause 0.5; done
}
