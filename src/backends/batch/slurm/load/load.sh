# shellcheck shell=sh disable=SC2154,SC2086,SC2034
# A load test's side on the login node. `send` calls sbatch for $name. $dir has a file for each workload that sbatch was
# called for: empty until it has answered, and then the job id or "unclear". So no workload is sent twice, though Slurm forgets it.

submit_one() {
  if [ -e "$dir/$1" ] || ! { set -C && true >"$dir/$1"; } 2>/dev/null; then
    read -r answer <"$dir/$1"
    case $answer in [0-9]*) mark answer "$1" 0 "$answer" ;; *) mark answer "$1" unclear - An earlier sbatch has not answered. ;; esac
    return
  fi
  answer=$(name=$id-$1 && send 2>&1 </dev/null)
  status=$? job=
  set -f
  IFS='
'
  for line in $answer; do case $line in *[!0-9]*) case $line in [0-9]*';'*) job=$line ;; esac ;; *) job=$line ;; esac done
  unset IFS
  case $status in
    0) [ -n "$job" ] || status=unclear ;;
    1??) status=unclear ;;
    *) if printf '%s\n' "$answer" | grep -Eqi "$reply_lost"; then status=unclear; fi ;;
  esac
  case $status in 0) echo "$job" >|"$dir/$1" ;; unclear) echo unclear >|"$dir/$1" ;; *) rm -f "$dir/$1" ;; esac
  mark answer "$1" "$status" "${job:--}" $answer
}

# Takes a workload's number from each line of stdin. An empty line only shows that the link works.
serve() {
  mkdir -p "$dir" || cannot_write
  cd "${submit_dir:-$dir}" || fail "there is no folder $submit_dir." "Check submit_dir."
  # A client that has gone must not keep a job id from being written.
  trap '' PIPE
  while read -r index; do
    if [ -n "$index" ]; then submit_one "$index" & else mark alive; fi
  done
  wait
}

# The run's rows of the queue, with these fields after the name.
own_rows() {
  rows=$(query squeue --me --all --noheader "$@") || fail "squeue did not answer."
  printf '%s\n' "$rows" | grep "^$id-[0-9]*|"
  return 0
}

# look_up INDEX...: the files first, as sbatch may answer between the two.
look_up() {
  for index do
    [ -e "$dir/$index" ] || continue
    answer=
    read -r answer <"$dir/$index"
    [ -n "$answer" ] || [ -z "$(find "$dir/$index" -mmin +5)" ] || answer=unclear
    mark file "$index" "${answer:-pending}"
  done
  mark queue
  own_rows --states=all -o '%j|%A'
}
