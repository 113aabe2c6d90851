#!/bin/sh
# shellcheck disable=SC1091,SC2154,SC2034
# launch.sh DIR ATTEMPT FIRST_NODE: builds the job's environment on one node, and becomes its command.
# Its variables start with "sortie_", so that they clash with none of the job's.

if [ $# -gt 0 ]; then
  export SORTIE_DIR="$1" SORTIE_ATTEMPT="$2" SORTIE_FIRST_NODE="$3"
  # `module` and `conda` need bash.
  ! command -v bash >/dev/null || exec bash "$1/launch.sh"
fi

sortie_dir=$SORTIE_DIR
sortie_first_node=$SORTIE_FIRST_NODE
sortie_rank=0
sortie_shell=${BASH:-$(command -v sh)}
unset SORTIE_DIR SORTIE_FIRST_NODE SORTIE_PYTHON_PATH
[ -z "${BASH-}" ] || . "$sortie_dir/shell-functions.sh"
# Python holds back what it prints to a pipe, and loses that when it is stopped.
export PYTHONUNBUFFERED="${PYTHONUNBUFFERED-1}"

sortie_fail() {
  printf 'sortie: %s\n' "$*" >&2
  exit 125
}

# sortie_link NAME TARGET
sortie_link() {
  [ -e "$2" ] || sortie_fail "the link $1 points to $2, which $(uname -n) does not have"
  # Several nodes may make the same link at once.
  mkdir -p "$(dirname "./$1")" && { [ -L "./$1" ] || [ ! -e "./$1" ]; } && ln -sn "$2" "./$1" 2>/dev/null
  [ -L "./$1" ] || sortie_fail "cannot make the link $1: the job's folder has a file of that name"
}

# Uses the job's prepared environment, with the project's own packages taken from this job's folder.
sortie_activate() {
  . "$sortie_dir/prepared.sh"
  sortie_env=${sortie_dir%/jobs/*}/envs/$sortie_build
  [ -s "$sortie_env/ready" ] || sortie_fail "the prepared environment $sortie_env is gone; submit the job again"
  while IFS= read -r sortie_python; do
    [ -x "$sortie_python" ] || sortie_fail "$(uname -n) does not have the interpreter that $sortie_python leads to"
  done <"$sortie_env/interpreters"
  read -r SORTIE_PREPARED <"$sortie_env/ready"
  export SORTIE_PREPARED
  sortie_top=$(cd -P "$sortie_dir/work" && pwd)
  while IFS= read -r sortie_source; do
    export SORTIE_PYTHON_PATH="${SORTIE_PYTHON_PATH:+$SORTIE_PYTHON_PATH:}$sortie_top$sortie_source"
  done <"$sortie_env/python-path"
  while IFS= read -r sortie_source; do
    [ -e "$sortie_top/$sortie_source" ] || ln -sn "$sortie_env/copy/$sortie_source" "$sortie_top/$sortie_source" 2>/dev/null
  done <"$sortie_env/generated"
  [ -d "$SORTIE_PREPARED/.venv" ] || return 0
  export VIRTUAL_ENV="$SORTIE_PREPARED/.venv" UV_PROJECT_ENVIRONMENT="$SORTIE_PREPARED/.venv" UV_NO_SYNC=1
  PATH=$VIRTUAL_ENV/bin:$PATH
  # An earlier attempt may have had another build.
  [ ! -L .venv ] || case $(readlink .venv) in "$VIRTUAL_ENV") ;; */envs/"${sortie_build%/*}"/*) rm -f .venv ;; esac
  [ -e .venv ] || ln -sn "$VIRTUAL_ENV" .venv 2>/dev/null
}

# sortie_setup TEXT. Any of its own lines may fail it. `set -e` also holds in the files that it sources, so bash does without.
sortie_setup() {
  # shellcheck disable=SC2016
  [ -z "${BASH-}" ] || eval 'sortie_depth=${#BASH_SOURCE[@]}
    trap '\''sortie_status=$?; [ ${#BASH_SOURCE[@]} -gt "$sortie_depth" ] || sortie_fail "setup failed with status $sortie_status"'\'' ERR'
  [ -n "${BASH-}" ] || { trap 'sortie_status=$?; [ "$sortie_status" -eq 0 ] || sortie_fail "setup failed with status $sortie_status"' EXIT && set -e; }
  eval "shift; $1"
  sortie_status=$?
  [ -n "${BASH-}" ] || { set +e && trap - EXIT; }
  # shellcheck disable=SC3047
  [ -z "${BASH-}" ] || trap - ERR
  [ "$sortie_status" -eq 0 ] || sortie_fail "setup failed with status $sortie_status"
}

# sortie_supplied ./PATH...: for a script's prolog. What it has put at these paths came with the job, and is no output.
sortie_supplied() (
  # The tasks of an array share a folder, and its listing.
  listing=$(cd -P "$sortie_dir/work/.." && pwd)/before
  [ ! -e "$listing" ] || { . "$sortie_dir/folder.sh" && list_existing "$@" >>"$listing"; }
)

# sortie_from VARIABLE FOLDER
sortie_from() {
  [ -d "$2" ] || sortie_fail "the folder for $1, $2, is not there"
  export "$1=$2"
}

# sortie_from_staged VARIABLE FOLDER: a link in the job's folder lets listings see what the job writes in its copy.
sortie_from_staged() {
  [ -L "$2" ] || ln -sn "$2" "$sortie_dir/from-${2##*/}" 2>/dev/null
  if [ -L "$2" ] && [ -d "$2" ]; then sortie_from "$1" "$(cd -P "$2" && pwd)"; else sortie_from "$1" "$2"; fi
}

# sortie_from_tasks VARIABLE FOLDER SWEEP RANGES PROJECT: fills FOLDER with a link for each task. Others may do so at once.
sortie_from_tasks() {
  [ -e "$2.linked" ] || (
    mkdir -p "$2" && IFS=, || exit
    for range in $4; do
      index=${range%-*}
      while [ "$index" -le "${range#*-}" ]; do
        [ ! -d "$3.$index$5" ] || ln -sn "$3.$index$5" "$2/$index" 2>/dev/null || [ -L "$2/$index" ] || exit
        index=$((index + 1))
      done
    done
    [ -n "$(ls "$2")" ] && true >"$2.linked"
  ) || sortie_fail "cannot link the folders of ${3##*/} into $2. Are they gone?"
  sortie_from "$1" "$2"
}

sortie_prefer_prepared() {
  [ ! -d "$SORTIE_PREPARED/.venv" ] || PATH=$SORTIE_PREPARED/.venv/bin:$PATH
}

# sortie_stored_secret NAME
sortie_stored_secret() {
  [ -r "${sortie_dir%/jobs/*}/secrets/$1.sh" ] || sortie_fail "the stored secret $1 is gone; run sortie secret sync"
  # shellcheck disable=SC1090
  . "${sortie_dir%/jobs/*}/secrets/$1.sh"
}

# Saves the command's environment for enter.sh. It holds the secrets, so it is kept and removed as they are.
sortie_launched() {
  [ ! -e "$sortie_dir/python.sh" ] || . "$sortie_dir/python.sh"
  [ ! -e "$sortie_dir/frameworks.sh" ] || . "$sortie_dir/frameworks.sh"
  true >>"$sortie_dir/launched"
  (
    umask 077
    export SORTIE_START="$PWD"
    # shellcheck disable=SC2016,SC3044
    printf '%s\ncd "$SORTIE_START"; unset SORTIE_START\n' "$(export -p && [ -n "${BASH-}" ] && declare -fx)" \
      >"$sortie_dir/secrets-$sortie_rank.sh"
  ) 2>/dev/null
}

# sortie_defer QUOTED_ASSIGNMENT: for a variable such as UID, which only `env` can set.
sortie_deferred=
sortie_defer() { sortie_deferred="$sortie_deferred $1"; }

sortie_exec() {
  if ! command -v -- "$1" >/dev/null && { [ "${1#*/}" = "$1" ] || [ ! -e "$1" ]; }; then
    printf 'sortie: %s: command not found on %s\n' "$1" "$(uname -n)" >&2
    case $1 in
      *' '*) echo "Words after -- meet no shell. Leave out the quotes, or use: sh -c '...'" >&2 ;;
      *=*) echo 'Set a variable with -e NAME=VALUE.' >&2 ;;
      *) [ ! -f "$1" ] || printf 'To run that file, name its interpreter, or write ./%s\n' "$1" >&2 ;;
    esac
    exit 127
  fi
  if [ "${1#*/}" != "$1" ] && [ -f "$1" ] && [ ! -x "$1" ]; then
    printf 'sortie: %s may not be run. Use chmod +x, or name its interpreter.\n' "$1" >&2
    exit 126
  fi
  # A function such as `conda` may have no program of its name on the PATH.
  # shellcheck disable=SC3044,SC3045,SC2016
  [ -z "${BASH-}" ] || [ "$(type -t -- "$1")" != function ] || type -P -- "$1" >/dev/null || set -- "$BASH" -c '"$@"' bash "$@"
  if [ -n "$sortie_deferred" ]; then
    # `env` would take such a program for one more variable.
    case $1 in *=*)
      # A shell may change some of the variables, so it serves only in an image without `nice`.
      if sortie_nice=$(command -pv nice); then set -- "$sortie_nice" -n 0 "$@"; else set -- "$sortie_shell" -c 'exec "$@"' sh "$@"; fi
      ;;
    esac
    eval "set -- $sortie_deferred \"\$@\""
    # An image may have no /usr/bin.
    set -- "$(command -pv env || command -v env)" "$@"
  fi
  exec "$@"
}

. "$sortie_dir/command.sh"
