# shellcheck shell=sh disable=SC2154
# Describes the disk under $root without making anything there, and names a scratch folder if there is one.

open_root
existing=$root
until [ -d "$existing" ]; do existing=$(dirname "$existing"); done
mark root
printf %s "$root"
[ ! -w "$existing" ] || mark writable
! is_foreign_root || mark foreign
case $root/ in "$HOME"/*) mark home ;; esac
mark space
df -Pk "$existing" | tail -n 1
mark mounts
cat /proc/mounts 2>/dev/null
for tool in tar gzip find stat awk xargs; do command -v "$tool" >/dev/null || mark lacks "$tool"; done
command -v sha256sum >/dev/null || command -v shasum >/dev/null || mark lacks sha256sum

load_login
user=$(id -un)
# shellcheck disable=SC2016
for word in '$SCRATCH' '$SCRATCH_DIR' '$WORK' '/scratch/$USER' '$HOME/scratch'; do
  path=$(USER=$user && eval "printf %s \"$word\"")
  if [ -d "$path" ] && [ -w "$path" ]; then
    mark scratch "$word"
    break
  fi
done
