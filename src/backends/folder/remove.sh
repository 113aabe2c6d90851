# shellcheck shell=sh disable=SC2154,SC2086,SC2016
# Removes the folders of the jobs in $ids, and then all that no job uses.

# is_named_in PATTERN FILE: whether that file of any job has a line that matches.
is_named_in() { printf '%s\n' jobs/*/"$2" | xargs grep -ls -e "$1" /dev/null | grep -q .; }

open_root
[ -d "$root/claims" ] && [ -d "$root/packs" ] || exit 0
cd "$root" || exit
for id in $ids; do
  # A link in the folder is removed, never followed. Some tools leave folders read-only.
  rm -rf "jobs/$id" 2>/dev/null || { chmod -R u+rwX "jobs/$id" && rm -rf "jobs/$id"; } || exit
  # Ranks and tasks have folders of their own, perhaps more than a command line holds.
  find jobs -maxdepth 1 -name "$id.[0-9]*" -exec sh -c 'rm -rf "$@" 2>/dev/null || { chmod -R u+rwX "$@"; rm -rf "$@"; }' sh {} + || exit
done
find packs -type f -links 1 -exec rm -f {} +
[ ! -d incoming ] || find incoming -mindepth 1 -maxdepth 1 -mtime +1 -exec rm -rf {} +
# A twin cannot run without the job's folder, and no request that could make that again is months old.
find claims -type f -mtime +90 | while read -r claim; do [ -d "jobs/${claim#*/}" ] || rm -f "$claim"; done
for folder in envs/*; do
  [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 -mtime -30)" ] || continue
  is_named_in "^environment=${folder#*/}\$" job.sh || rm -rf "$folder"
done
for folder in images/*; do
  [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 \( -mtime -30 -o -type f -links +1 \))" ] || continue
  rm -rf "$folder"
done
for folder in git/*; do
  [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 -mtime -30)" ] || continue
  is_named_in "/$folder/objects" work/.git/objects/info/alternates || rm -rf "$folder"
done
exit 0
