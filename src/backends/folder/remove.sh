# shellcheck shell=sh disable=SC2154,SC2086,SC2016
# Enters the root, and has the functions that remove jobs' folders and then all that no job uses.

# is_named_in PATTERN FILE: whether that file of any job has a line that matches.
is_named_in() { printf '%s\n' jobs/*/"$2" | xargs grep -ls -e "$1" /dev/null | grep -q .; }

has_folder() { [ -d "$1" ] || [ -d "$2" ]; }

open_root
[ -d "$root/claims" ] && [ -d "$root/packs" ] || exit 0
cd "$root" || exit

# remove_job ID. `is_unchanged` lists its folder once more, so nothing that was written since the client looked is lost.
remove_job() {
  [ -d jobs ] || return 0
  if has_folder "jobs/$1" "jobs/$1".[0-9]* && ! (cd jobs && is_unchanged) 2>/dev/null; then
    mark changed "$1"
    return
  fi
  note_end
  rm -f images/*/"held-$1"
  # A link in the folder is removed, never followed. Some tools leave folders read-only.
  # Ranks and tasks have folders of their own, perhaps more than a command line holds.
  [ -d staged ] && places='jobs staged' || places='jobs'
  said=$(find $places -maxdepth 1 \( -name "$1" -o -name "$1.[0-9]*" \) \
    -exec sh -c 'rm -rf "$@" 2>/dev/null || { chmod -R u+rwX "$@"; rm -rf "$@"; }' sh {} + 2>&1) && return
  mark stuck "$1"
  printf '%s\n' "$said" | tail -n 1
}

remove_unused() {
  find packs -type f -links 1 -exec rm -f {} +
  [ ! -d incoming ] || find incoming -mindepth 1 -maxdepth 1 -mtime +1 -exec rm -rf {} +
  # What was staged for a job that never came.
  [ ! -d staged ] || find staged -mindepth 1 -maxdepth 1 -mtime +30 | while read -r folder; do
    has_folder "jobs/${folder#*/}" "jobs/${folder#*/}".[0-9]* || rm -rf "$folder"
  done
  # A twin cannot run without the job's folder, and no request that could make that again is months old.
  find claims -type f -mtime +90 | while read -r claim; do [ -d "jobs/${claim#*/}" ] || rm -f "$claim"; done
  # Builds of an environment that a newer one has replaced.
  for build in envs/*/*/inputs; do
    build=${build%/inputs}
    # shellcheck disable=SC2012
    [ -d "$build" ] && [ "$build/" != "$(ls -td "${build%/*}"/*/ | head -n 1)" ] && [ -z "$(find "$build" -prune -mmin -60)" ] || continue
    is_named_in "^sortie_build=${build#envs/}\$" prepared.sh || rm -rf "$build"
  done
  for folder in envs/*; do
    [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 -mtime -30)" ] || continue
    is_named_in "^environment=${folder#*/}\$" job.sh || rm -rf "$folder"
  done
  # Those of held jobs that were never sent.
  [ ! -d images ] || find images -maxdepth 2 -name 'held-*' -mtime +30 -exec rm -f {} +
  for folder in images/*; do
    [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 \( -mtime -30 -o -type f -links +1 \))" ] || continue
    rm -rf "$folder"
  done
  for folder in git/*; do
    [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 -mtime -30)" ] || continue
    is_named_in "/$folder/objects" work/.git/objects/info/alternates || rm -rf "$folder"
  done
}
