# shellcheck shell=sh disable=SC2154
# What `check`, `clusters` and `why` ask. "$@" is empty, or the option that names another Slurm cluster.

# must NAME COMMAND...: half of an answer would pass for an idle cluster.
must() {
  mark "$1"
  shift
  query "$@" || fail "$1 did not answer."
}

ask_health() {
  mark version && sbatch --version
  mark partitions && { query sinfo --noheader -o %P 2>&1 || mark down; }
  mark gres && query sinfo --noheader -o %G 2>/dev/null
  mark accounting && query scontrol show config 2>/dev/null | grep '^AccountingStorageType'
  return 0
}

ask_layout() {
  must partitions scontrol "$@" --all --oneliner show partition
  must offered sinfo "$@" --noheader -o %R
  must nodes sinfo "$@" --all --noheader --Node -O "$node_fields"
  mark privacy
  query scontrol "$@" show config 2>/dev/null | grep '^PrivateData'
  return 0
}

# A large cluster has tens of thousands of jobs, so they are counted here.
ask_load() {
  mark user "$(id -un)"
  rows=$(query squeue --all --array --noheader -o '%T|%P|%u') || fail "squeue did not answer."
  mark load
  printf '%s\n' "$rows" | sort | uniq -c
}

ask_line() {
  must own squeue "$@" --me --all --noheader --states=PENDING "$own_filter" -O "$own_fields"
  must line squeue "$@" --all --array --noheader --states=PENDING -O "$line_fields"
}
