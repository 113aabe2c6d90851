#!/bin/sh
# task.sh FILE COMMAND...: runs the command on one of several nodes, and notes the first failure of any in FILE.
# srun stops the other nodes then, and would report their 143 in place of the status that tells what went wrong.

# Whether this process group has another live process.
has_company() {
  for stat in /proc/[0-9]*/stat; do
    [ "$stat" != "/proc/$$/stat" ] && read -r fields <"$stat" || continue
    # shellcheck disable=SC2086
    set -- ${fields##*) }
    [ "$3" != $$ ] || [ "$1" = Z ] || return 0
  done 2>/dev/null
  return 1
}

file=$1
shift
# srun would carry the two streams apart, and lose their order.
exec 2>&1
# The rendezvous needs these, and a container with --cleanenv would not get them.
for name in SLURM_NODEID SLURM_JOB_NUM_NODES; do eval "export APPTAINERENV_$name=\$$name SINGULARITYENV_$name=\$$name"; done
# Slurm signals the command itself too.
trap : TERM INT HUP USR1 USR2
warning=$(sed -n 's/^warn_signal=\([A-Z0-9]*\)$/\1/p' "${file%/*}/job.sh") warned=
if [ -n "$warning" ]; then
  trap 'warned=yes' "$warning"
  # A shell runs no trap while it waits for its command, so another one passes the warning on.
  (
    trap 'kill "-$warning" "-$$"; exit' URG
    while kill -0 $$; do sleep 1 & wait $!; done
  ) </dev/null >/dev/null 2>&1 &
  relay=$!
fi
"$@"
code=$?
[ -z "$warning" ] || kill -KILL "$relay" 2>/dev/null
if [ -n "$warned" ]; then
  # The warning ends a shell at once, while the program that it started may still be saving. A failure would stop the other nodes.
  while has_company; do sleep 0.2; done
  exit 0
fi
[ "$code" -eq 0 ] || (set -C && echo "$code" >"$file") 2>/dev/null
# Where Slurm has no cgroups, srun would wait for what the command left. That gets a moment, as on one node.
(trap '' TERM; sleep 1; kill -TERM "-$$"; sleep 1; kill -KILL "-$$") </dev/null >/dev/null 2>&1 &
[ "$code" -ne 0 ] || exit 0
read -r first <"$file"
exit "${first:-$code}"
