# shellcheck shell=sh
# What a machine's GPUs are doing.

query_gpus() (
  set -- nvidia-smi "$1" --format=csv,noheader,nounits
  if command -v timeout >/dev/null; then exec timeout 30 "$@"; else exec "$@"; fi
) </dev/null 2>/dev/null

# Prints "gpu INDEX UUID IS_USED NAME" for each GPU. In a container, other programs show only by their memory.
# A desktop's own display takes less than a quarter of that.
list_gpus() {
  { query_gpus --query-compute-apps=gpu_uuid; [ $? -eq 124 ] || query_gpus --query-gpu=index,uuid,memory.used,memory.total,name; } |
    awk -F ', *' 'NF == 1 { used[$1] } NF >= 5 && $1 ~ /^[0-9]+$/ { print "gpu", $1, $2, ($2 in used || $3 * 4 > $4 + 0), $5 }'
}
