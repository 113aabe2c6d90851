# shellcheck shell=sh disable=SC2154,SC2086
# Removes the folders of the jobs in $ids, and then all that no job uses.

open_root
[ -d "$root/claims" ] && [ -d "$root/packs" ] || exit 0
cd "$root" || exit
for id in $ids; do
  # A link in the folder is removed, never followed. Some tools leave folders read-only.
  rm -rf "jobs/$id" 2>/dev/null || { chmod -R u+rwX "jobs/$id" && rm -rf "jobs/$id"; } || exit
  # Where each rank of a job has a folder of its own.
  rm -rf "jobs/$id".[0-9]*
done
find packs -type f -links 1 -exec rm -f {} +
[ ! -d incoming ] || find incoming -mindepth 1 -maxdepth 1 -mtime +1 -exec rm -rf {} +
# A twin cannot run without the job's folder, and no request that could make that again is months old.
find claims -type f -mtime +90 | while read -r claim; do [ -d "jobs/${claim#*/}" ] || rm -f "$claim"; done
for folder in envs/*; do
  [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 -mtime -30)" ] || continue
  grep -qs "^environment=${folder#*/}\$" jobs/*/job.sh || rm -rf "$folder"
done
for folder in images/*; do
  [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 \( -mtime -30 -o -type f -links +1 \))" ] || continue
  rm -rf "$folder"
done
for folder in git/*; do
  [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 1 -mtime -30)" ] || continue
  grep -qsF "/$folder/objects" jobs/*/work/.git/objects/info/alternates || rm -rf "$folder"
done
exit 0
