# shellcheck shell=sh disable=SC2154,SC2034
# What submit-arrays.sh needs of Slurm.

# send_array NAME: sends $size tasks from $first on. Under a $throttle, they wait for the arrays in $earlier.
send_array() {
  name=$1 array=0-$((size - 1))${throttle:+%$throttle} dependency=$after
  [ -z "$throttle" ] || [ -z "$earlier" ] || dependency=${after:+$after,}afterany$earlier
  send
}

# why_refused FILE: prints `size` or `limit` if a smaller array may be taken.
why_refused() {
  if grep -q 'Invalid job array' "$1"; then echo size; elif grep -Eq 'MaxSubmit|SubmitJobs|accounting/QOS policy' "$1"; then echo limit; fi
}

largest_array() {
  query scontrol show config 2>/dev/null | awk '
    $1 == "MaxArraySize" { most = $3 }
    match($0, /max_array_tasks=[0-9]+/) { tasks = substr($0, RSTART + 16, RLENGTH - 16) + 0 }
    END { print (tasks && tasks < most + 0) ? tasks : most }'
}

# find_array NAME: prints its id, even if it has ended.
find_array() { query squeue --me --all --noheader --states=all --name="$1" -o %F; }

# find_arrays SWEEP: sets $listed, as find_jobs does. lists_arrays SWEEP only says whether there is one.
find_arrays() { find_jobs "$1" "$1."; }
lists_arrays() { query squeue --me --all --noheader -o %j | grep -q "^$1\."; }
