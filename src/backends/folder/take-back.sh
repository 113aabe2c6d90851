# shellcheck shell=sh disable=SC2154,SC2034
# Takes tasks of the sweep $id back, by the claim that each must take in order to start. Needs claim.sh.

need_root
dir=$root/jobs/$id
taken=$dir/claim.withdrawn.$$
if [ ! -e "$dir/job.sh" ]; then
  # gc takes the tasks' claims with it, so their lack says nothing.
  [ ! -s "$root/claims/$id" ] || { read -r owner <"$root/claims/$id" && mark absent "$owner"; }
  exit 0
fi
echo "$taken_back" >"$taken" || cannot_write
[ ! -e "$dir/secrets.sh" ] || mkdir -p "$dir/done"

# make_folders INDEX...
make_folders() (
  cd "${dir%/*}" && for index do [ -d "$id.$index" ] || echo "$id.$index"; done | xargs mkdir -p .
)

# take_back INDEX: fails if the task has started, or was cancelled.
take_back() {
  own=$dir.$1 owner=''
  # A purge may have taken the claim of a task that ran long ago.
  [ -e "$own/claim" ] || [ ! -e "$own/log" ] || return
  # One process for each task, where `claim` needs two.
  [ -e "$own/claim" ] || ln "$taken" "$own/claim" 2>/dev/null
  { [ -s "$own/claim" ] && read -r owner <"$own/claim"; } || claim "$own/claim" "$taken_back"
  [ "$owner" = "$taken_back" ] && [ -e "$dir/job.sh" ] || return
  [ ! -e "$dir/secrets.sh" ] || true >"$dir/done/$1"
  mark taken "$1"
}

# As the last task to end would, since the others may all be over by now.
wind_up() {
  rm -f "$taken"
  set -- "$dir"/done/*
  [ ! -e "$1" ] || [ $# -lt "$tasks" ] || rm -f "$dir/secrets.sh"
}
