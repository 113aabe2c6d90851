# shellcheck shell=sh disable=SC2154
# Lists the files under $base, through links, in the form of the runner's `describe`. "$@" prunes.

[ -e "$base" ] || exit 0
cd "$base" 2>/dev/null || fail "$base is not a folder that you can enter." "Name a folder."
mark listing "$(date +%s)"
if stat -c %s / >/dev/null 2>&1; then
  set -- "$@" -type f -exec stat -L -c '%f|%s|%Y|%y %z|%n//' {} +
else
  set -- "$@" -type f -exec stat -L -f '%Xp|%z|%m|%Fm %Fc|%N//' {} +
fi
{ said=$({ TZ=UTC0 LC_ALL=C find -L . "$@" |
  LC_ALL=C awk '{ line = line $0; if (sub("//$", "", line)) { print line; line = "" } else line = line "//n" }'; } 2>&1 >&4); } 4>&1
mark complaints
printf %s "$said"
