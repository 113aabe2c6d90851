# shellcheck shell=sh
# Describes the machine as a job of this user's would find it. Needs gpus.sh and tickets.sh.

load_login
mark cpus "$(OMP_NUM_THREADS='' OMP_THREAD_LIMIT='' nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)"
{ read -r _ kilobytes _ </proc/meminfo && mark memory "$kilobytes" && read -r load _ </proc/loadavg && mark load "$load"; } 2>/dev/null
[ -z "${CUDA_VISIBLE_DEVICES+set}" ] || mark visible "$CUDA_VISIBLE_DEVICES"
! command -v flock >/dev/null || [ ! -r /tmp ] || [ ! -w /tmp ] || mark queues
{ list_tickets && list_gpus; } | while read -r line; do mark "$line"; done
