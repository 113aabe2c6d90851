# shellcheck shell=sh disable=SC2154,SC1091,SC2016
# Keeps what a job needs too young for a purge of scratch, while it queues or goes on for weeks. Needs $dir and unpack.sh.
# What the job itself wrote keeps its times, as under sbatch.

is_older() { [ -n "$(find "$2" -prune -mtime "+$(($1 - 1))" 2>/dev/null)" ]; }

# renew_job: sortie's own files, and those in the root that the job rests on. A client calls it too, for a job that waits.
renew_job() (
  # A task shares its other scripts with its sweep.
  cd "$dir" && { is_older 1 renew.sh || is_older 1 point.sh; } || exit 0
  name=${dir##*/} name=${name%%.*}
  touch -c ./*.sh script login claim params.json started failures log packs/* \
    "../$name/points" "../$name/arrays" "../../claims/$name" ../../format
  # Only a converted image is sortie's to touch.
  if [ -e image.sh ] && . ./image.sh; then case $image_was in *' 0') touch -c image ;; esac; fi
  [ ! -e environment.sh ] || (. ./environment.sh && has_build)
  if [ ! -L work ] && read -r objects <work/.git/objects/info/alternates; then
    find "${objects%/objects}" -exec touch -c {} +
    [ -e ready ] || [ -e launched ] || (cd work && renew_times)
  fi
  true
) 2>/dev/null

# Renews the snapshot's files that are still as `before` lists them, and prints that listing anew. Needs folder.sh.
list_renewed() (
  cd "$dir/work/$prefix" || exit
  unchanged=$(list_existing . | before=$dir/before LC_ALL=C awk '
    BEGIN { while ((getline line <ENVIRON["before"]) > 0) listed[line] }
    $0 in listed')
  printf '%s\n' "$unchanged" | LC_ALL=C sed -n '/^8/p' | paths_of | move_times_up
  printf '%s\n' "$unchanged" | LC_ALL=C sed -n '/^[aA]/p' | paths_of | xargs -0 sh -c '[ $# -eq 0 ] || touch -ch "$@"' sh
  # Of two lines for a path, the later counts.
  cat "$dir/before" && printf '%s\n' "$unchanged" | paths_of | describe
)

# Between attempts, as nothing writes then. It waits a week, since make takes a renewed source for an edited one.
renew_snapshot() {
  [ -L "$dir/work" ] || ! is_older 7 "$dir/before" || keep_listing before list_renewed
} 2>/dev/null
