# shellcheck shell=sh disable=SC2154,SC1091,SC2034
# Finds and lists the outputs of the job in $dir.

if [ ! -e "$dir/job.sh" ]; then
  mark nofolder
  exit 0
fi
. "$dir/job.sh"
. "$dir/folder.sh"
base=$dir/work/$prefix

# A finished job made its own list, on a node that had seen all of its files.
send_listing() {
  mark listing
  if [ -e "$dir/exit" ] && [ -e "$dir/outputs" ]; then
    cat "$dir/outputs"
    # Other jobs write to a workdir too.
    if [ -L "$dir/work" ]; then mark present && list_outputs; fi
  elif [ -e "$dir/ready" ] && [ -d "$dir/work" ]; then
    list_outputs
  fi
}
