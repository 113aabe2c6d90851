# shellcheck shell=sh disable=SC2016
# Under cluv a job writes into the checkout, where later jobs and commands find its files, such as a checkpoint.
# They are gathered in a draft, so that each shows there only once it is whole. Others may be giving the same.
# The functions that take CHECKOUT STAMP DRAFT run in the job's copy.

# cluv_list_lacking CHECKOUT TEST...: the files here that pass find's test and that the checkout lacks, each ended by a NUL.
cluv_list_lacking() (
  checkout=$1
  shift
  find . \( -name .git -o -name .venv -o -name __pycache__ \) -prune -o \( -type f -o -type l \) "$@" -exec sh -c '
    for path do [ -e "$0/$path" ] || [ -L "$0/$path" ] || printf "%s\000" "$path"; done' "$checkout" {} +
)

# cluv_gather CHECKOUT STAMP DRAFT: what is new, and what the job has put in place of its links to the checkout's files.
cluv_gather() {
  # Code that the checkout's commit lacks must not get there, and from there into later jobs.
  git --git-dir=.git -c core.quotePath=false ls-tree -r --name-only HEAD | sed 's|^|./|' >"$3.code" || return
  cluv_list_lacking "$1" \( -cnewer "$2" -o -lname "$1/*" \) | grep -zvxFf "$3.code" |
    xargs -0r cp -Pp --parents -t "$3" || return
  [ ! -e "${2%/*}/.linked" ] || while IFS= read -r path; do
    { [ -e "./$path" ] || [ -L "./$path" ]; } && [ "$(readlink "./$path")" != "$1/$path" ] || continue
    parent=$(dirname "$PWD/$path")
    [ "$(cd "$parent" && pwd -P)" != "$parent" ] || cp -RPpf --parents -t "$3" "./$path" || return
  done <"${2%/*}/.linked"
}

# cluv_settle_links CHECKOUT STAMP DRAFT STAND_IN: makes the draft's links mean in the checkout what they meant in the job.
cluv_settle_links() {
  (cd "$3" && find . -type l) | while IFS= read -r path; do
    target=$(readlink "$3/$path") || continue
    for own in "$PWD" "$4"; do
      case $target in "$own"/*) target=$1${target#"$own"} && ln -sfn "$target" "$3/$path" || exit ;; esac
    done
    source=${target#"$1"/}
    if [ "./$source" = "$path" ]; then
      rm "$3/$path"
    elif [ "$(readlink "./$source")" != "$target" ] && [ "$(readlink "$path")" = "$target" ] &&
      [ -e "$target" ] && grep -qxF -e "$source" "${2%/*}/.linked"; then
      # The job renamed its link, as when it keeps the last checkpoint but one. That file may be about to be replaced.
      rm "$3/$path" && cp -RPp "$target" "$3/$path"
    fi || exit
  done
}

# cluv_place CHECKOUT STAMP DRAFT: replaces no file that has changed since the job started, or that lies beyond a link.
cluv_place() (
  real=$(cd "$1" && pwd -P) && cd "$3" || exit
  for entry in ./* ./.[!.]*; do [ ! -e "$entry" ] && [ ! -L "$entry" ] || cp -RPln "$entry" "$1/"; done
  [ -z "$(cluv_list_lacking "$1" | tr '\000' .)" ] || exit
  # Those with a second name are in place.
  find . \( -type f -o -type l \) -links 1 -exec sh -c '
    stamp=$1
    shift
    for path do
      path=$0${path#.}
      [ -z "$(find "$path" -prune \( -type d -o -cnewer "$stamp" \))" ] && [ "$(cd "${path%/*}" && pwd -P)" = "${path%/*}" ] || continue
      mv -fT ".${path#"$0"}" "$path" || exit
    done' "$real" "$2" {} +
)

# cluv_hand_back CHECKOUT [TEST]: copies there the files of each job that is over, once. Prints the jobs that it fails for.
# A job that left no exit record is over if `TEST STAMP` succeeds.
cluv_hand_back() (
  # An image may lack GNU's tools, and then leaves this to a later command.
  find "$1" -prune -cnewer "$1" -lname '' 2>/dev/null || exit 0
  for stamp in "$1"/.sortie-jobs/*/.started; do
    for copy in "${stamp%/*}"/*; do
      [ -L "$copy" ] && { [ -e "$copy/../exit" ] || "${2:-false}" "$stamp"; } || continue
      draft=$(mktemp -d "$1/.sortie-jobs/.draft.XXXXXX") || exit 0
      if (
        set -- "$1" "$stamp" "$draft"
        cd -P "$copy" && cluv_gather "$@" && cluv_settle_links "$@" "$copy" && cluv_place "$@"
      ); then rm -f "$stamp"; else readlink "$copy"; fi
      rm -rf "$draft" "$draft.code"
    done
  done 2>/dev/null
)
