# shellcheck shell=sh disable=SC2154,SC1091,SC2016
# Keeps what a job needs too young for a purge of scratch, while it queues or goes on for weeks. Needs $dir and unpack.sh.
# Once the command has started, its folder keeps its times, as under sbatch: mend.sh looks after that.

is_older() { [ -n "$(find "$2" -prune -mtime "+$(($1 - 1))" 2>/dev/null)" ]; }

# renew_job: sortie's own files, and those in the root that the job rests on. A client calls it too, for a job that waits.
renew_job() (
  # A task shares its other scripts with its sweep.
  cd "$dir" && { is_older 1 renew.sh || is_older 1 point.sh; } || exit 0
  name=${dir##*/} name=${name%%.*}
  touch -c ./*.sh script login claim params.json started failures log checkout before removed packs/* \
    "../$name/points" "../$name/arrays" "../$name/job-record.json" "../$name/placed" "../../claims/$name" ../../format
  # Slurm enters and opens a batch script's paths through these before the runner starts.
  [ ! -d entry-0 ] || { find entry-* -exec touch -c {} + && find work work-* -prune -type l -exec touch -ch {} +; }
  # Only a converted image is sortie's to touch.
  if [ -e image.sh ] && . ./image.sh; then case $image_was in *' 0') touch -c image ;; esac; fi
  [ ! -e environment.sh ] || (. ./environment.sh && has_build)
  if read -r repository _ <checkout; then
    find "../../git/$repository" -exec touch -c {} +
    [ -e ready ] || [ -e launched ] || (cd work && renew_times)
  fi
  true
) 2>/dev/null
