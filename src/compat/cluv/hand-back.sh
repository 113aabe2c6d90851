# shellcheck shell=sh disable=SC2016
# Under cluv a job writes into the checkout, where later jobs and commands find its files, such as a checkpoint.

# cluv_list_new CHECKOUT STAMP: what has been written here since that stamp and the checkout lacks, each ended by a NUL.
cluv_list_new() {
  find . \( -name .git -o -name .venv -o -name __pycache__ \) -prune -o \( -type f -o -type l \) -cnewer "$2" -exec sh -c '
    for path do [ -e "$0/$path" ] || [ -L "$0/$path" ] || printf "%s\000" "$path"; done' "$1" {} +
}

# cluv_replace CHECKOUT STAMP DRAFT: a job that saves by renaming has put a file in place of its link to the checkout's.
# The checkout gets that file, unless something else has changed its own since the job started.
cluv_replace() {
  [ ! -e "${2%/*}/.linked" ] || while IFS= read -r path; do
    [ -f "./$path" ] && [ ! -L "./$path" ] && [ -f "$1/$path" ] && [ -z "$(find "$1/$path" -cnewer "$2")" ] || continue
    cp -p "./$path" "$3/new" && mv -fT "$3/new" "$1/$path" || return
  done <"${2%/*}/.linked"
}

# cluv_give CHECKOUT STAMP DRAFT: a file shows there only once it is whole, and others may be giving the same.
cluv_give() {
  cluv_replace "$@" && cluv_list_new "$1" "$2" | xargs -0r cp -Pp --parents -t "$3" || return
  for entry in "$3"/* "$3"/.[!.]*; do [ ! -e "$entry" ] && [ ! -L "$entry" ] || cp -RPln "$entry" "$1/"; done
  [ -z "$(cluv_list_new "$1" "$2" | tr '\000' .)" ]
}

# cluv_hand_back CHECKOUT: copies there the files of each job that is over, once. Prints the jobs that it fails for.
cluv_hand_back() (
  for stamp in "$1"/.sortie-jobs/*/.started; do
    for copy in "${stamp%/*}"/*; do
      [ -L "$copy" ] && [ -e "$copy/../exit" ] || continue
      draft=$(mktemp -d "$1/.sortie-jobs/.draft.XXXXXX") || exit 0
      if (cd -P "$copy" && cluv_give "$1" "$stamp" "$draft"); then rm -f "$stamp"; else readlink "$copy"; fi
      rm -rf "$draft"
    done
  done 2>/dev/null
)
