#!/bin/sh
# task.sh FILE COMMAND...: runs the command on one of several nodes, and notes the first failure of any in FILE.
# srun stops the other nodes then, and would report their 143 in place of the status that tells what went wrong.

file=$1
shift
# Slurm signals the command itself too.
trap : TERM INT HUP USR1 USR2
"$@" && exit
code=$?
(set -C && echo "$code" >"$file") 2>/dev/null
read -r first <"$file"
exit "${first:-$code}"
