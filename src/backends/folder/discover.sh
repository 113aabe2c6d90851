# shellcheck shell=sh disable=SC2154,SC3067
# Lists this user's job folders, and prints the $record of each. Under a shared root, others' files are passed over.

is_mine() { [ -O "$1" ] && [ ! -L "$1" ]; }

open_root
mark root
printf %s "$root"
cd "$root/jobs" 2>/dev/null || exit 0
records=
for id in *; do
  # The folders of tasks and ranks have a dot.
  case $id in *[!a-z0-9-]*) continue ;; esac
  [ -d "$id" ] && is_mine "$id" || continue
  if [ -e "$id/$record" ]; then
    is_mine "$id/$record" || continue
    # Reading a named pipe would hang. What is not read counts as damaged.
    [ ! -f "$id/$record" ] || records="$records $id/$record"
    mark job "$id"
  else
    mark older "$id"
  fi
  [ ! -e "$id/cancelled" ] || mark cancelled
  if [ -f "$id/placed" ] && is_mine "$id/placed" && read -r placed <"$id/placed"; then mark placed "$placed"; fi
done
# One process reads them all. Each line starts with its file's name.
mark records
echo "$records" | LC_ALL=C xargs grep -as '' /dev/null
exit 0
