# shellcheck shell=sh disable=SC2154,SC2034,SC2016,SC3045,SC3044,SC2164,SC2086
# Before a job script, in the project's folder: makes the job's own copy serve where cluv had the shared $cluv_checkout.
# It follows hand-back.sh, the variables and cluv_patches. Names start with "cluv_", as the script inherits this shell.

cluv_here=$(pwd -P)
cluv_top=${cluv_here%"${cluv_prefix:+/$cluv_prefix}"}

# cluv_note PATH: a path from the top, which is then not taken for an output.
cluv_note() {
  case $1 in
    "${cluv_prefix:+$cluv_prefix/}"*) printf '%s\n' "./${1#"${cluv_prefix:+$cluv_prefix/}"}" ;;
    *) printf '%s\n' "./$(echo "$cluv_prefix" | sed 's|[^/][^/]*|..|g')/$1" ;;
  esac
}

# cluv_link PATH: the checkout's own files, such as data, are the job's too.
cluv_link() {
  case /$1 in */.venv | */__pycache__ | */.*_cache | *.egg-info | *.pyc | */slurm-*.out | */sortie-runs | /.sortie-jobs) return ;; esac
  if [ -d "./$1" ] && [ ! -L "./$1" ] && [ -d "$cluv_checkout/$1" ]; then
    for entry in "$cluv_checkout/$1"/* "$cluv_checkout/$1"/.[!.]*; do [ ! -e "$entry" ] || cluv_link "${entry#"$cluv_checkout"/}"; done
  elif [ ! -e "./$1" ] && [ ! -L "./$1" ]; then
    # Another task of an array may be quicker.
    mkdir -p "$(dirname "./$1")" && ln -sn "$cluv_checkout/$1" "./$1" 2>/dev/null && cluv_note "$1" &&
      { printf '%s\n' "$1" >>"${cluv_stand_in%/*}/.linked"; } 2>/dev/null
  fi
  true
}

# A snapshot has no .git, and scripts clone their folder or ask for its commit.
cluv_make_repository() (
  objects=$(cd "$cluv_checkout" && cd "$(git rev-parse --git-path objects)" && pwd) && draft=$(mktemp -d "$cluv_top/../git.XXXXXX") || exit
  trap 'rm -rf "$draft"' EXIT
  git init -q --template= "$draft" && export GIT_DIR="$draft/.git" && echo "$objects" >"$GIT_DIR/objects/info/alternates" || exit
  [ ! -s "$objects/../shallow" ] || cp "$objects/../shallow" "$GIT_DIR/"
  true >"$GIT_DIR/refs/.keep"
  git --git-dir="$objects/.." for-each-ref --format='create %(refname) %(objectname)' refs/tags | git update-ref --stdin
  git update-ref --no-deref HEAD "$GIT_COMMIT" && git read-tree HEAD || exit
  if mv -T "$GIT_DIR" .git 2>/dev/null; then cluv_note .git; else [ -d .git ]; fi
)

# cluv_patch PATH TEXT: a script that the job script calls, with its paths into the checkout redirected.
cluv_patch() {
  draft=$(mktemp "$cluv_top/../patch.XXXXXX") && cp -p "./$1" "$draft" && printf %s "$2" >"$draft" || return
  if cmp -s "$draft" "./$1"; then rm "$draft"; else mv -f "$draft" "./$1" && cluv_note "$1"; fi
}

# Jobs share a prepared environment, so one that may change it, or copy it, gets its own.
cluv_copy_environment() (
  venv=$cluv_top/$cluv_venv old=${SORTIE_PREPARED%"${cluv_prefix:+/$cluv_prefix}"}
  [ ! -d "$venv" ] || [ -L "$venv" ] || exit 0
  draft=$(mktemp -d "$cluv_top/../venv.XXXXXX") || exit
  trap 'rm -rf "$draft"' EXIT
  cp -al "$SORTIE_PREPARED/.venv" "$draft/" 2>/dev/null || { rm -rf "$draft/.venv" && cp -a "$SORTIE_PREPARED/.venv" "$draft/"; } || exit
  rm -f "$draft/.venv/.lock"
  literal() { printf '%s\n' "$1" | sed 's/[][\\|.*^$&]/\\&/g'; }
  # sed writes new files, so those that are hard links stay as they are for other jobs.
  find "$draft/.venv" -maxdepth 5 -type f \( -path '*/.venv/bin/*' -o -name '__editable__*.py' -o -name direct_url.json \) \
    -exec grep -IlZF -e "$old" {} + -o -type f -name '*.pth' -print0 |
    xargs -0r sed -i -e "s|$(literal "$SORTIE_PREPARED/.venv")|$(literal "$venv")|g" -e "s|$(literal "$old")|$(literal "$cluv_top")|g" || exit
  # Other tasks of an array make the link, and replace it.
  for _ in 1 2 3 4 5; do
    rm -f "$venv" 2>/dev/null
    mv -T "$draft/.venv" "$venv" 2>/dev/null && cluv_note "$cluv_venv" && exit
    [ ! -d "$venv" ] || [ -L "$venv" ] || exit 0
  done
  exit 1
)

cluv_furnish() (
  cd "$cluv_top" || exit
  if [ -n "$cluv_has_commit" ] && command -v git >/dev/null && [ -e "$cluv_checkout/.git" ]; then
    [ -e .git ] || cluv_make_repository || exit
    git -C "$cluv_checkout" ls-files -z --others --directory | tr '\n\000' '?\n' | while IFS= read -r path; do
      [ ! -e "$cluv_checkout/$path" ] || cluv_link "${path%/}"
    done
  fi
  cluv_patches || exit
  [ -d "${SORTIE_PREPARED-}/.venv" ] || exit 0
  if [ -n "$cluv_owns_venv" ]; then cluv_copy_environment; elif ln -sn "$SORTIE_PREPARED/.venv" "$cluv_venv" 2>/dev/null; then cluv_note "$cluv_venv"; fi
)

# The script's paths into the checkout lead through this link, and cluv_hand_back finds the job by it.
cluv_make_stand_in() {
  [ -e "${cluv_stand_in%/*}/.started" ] ||
    echo "${SLURM_CLUSTER_NAME-} ${SLURM_ARRAY_JOB_ID:-${SLURM_JOB_ID-}}" >"${cluv_stand_in%/*}/.started" || return
  [ "$(readlink "$cluv_stand_in")" != "$cluv_top" ] || return 0
  ln -s "$cluv_top" "$cluv_stand_in.$SORTIE_JOB_ID" && mv -fT "$cluv_stand_in.$SORTIE_JOB_ID" "$cluv_stand_in"
}

cluv_await_verdict() {
  cluv_waited=0
  # Reading the folder makes NFS look again.
  until ls "${cluv_gate%/*}" >/dev/null 2>&1 && [ -e "$cluv_gate" ]; do
    [ $((cluv_waited += 1)) -le 600 ] || sortie_fail 'cluv submit never chose this job among those that it raced. Submit it again'
    sleep 1
  done
}

[ -z "$cluv_gate" ] || cluv_await_verdict
cluv_hand_back "$cluv_checkout" | sed 's/^/sortie: the checkout could not be given the files that a job wrote in /'
# Some sites' compute nodes cannot write to the home.
mkdir -p "${cluv_stand_in%/*}" 2>/dev/null || true
cluv_made=$(cluv_furnish) || sortie_fail "cannot make the job's folder stand in for $cluv_checkout"
[ -z "$cluv_made" ] || (IFS='
' && set -f && sortie_supplied $cluv_made) || true
cluv_make_stand_in 2>/dev/null || [ -z "$cluv_is_redirected" ] || sortie_fail "cannot make the link $cluv_stand_in"

if [ -n "$cluv_owns_venv" ] && [ -d "$cluv_top/$cluv_venv" ]; then
  PATH=$cluv_top/$cluv_venv/bin:$(printf '%s\n' "$PATH" | tr : '\n' | grep -vxF "$VIRTUAL_ENV/bin" | paste -s -d : -)
  unset VIRTUAL_ENV UV_PROJECT_ENVIRONMENT
  [ -z "$cluv_syncs" ] || unset UV_NO_SYNC
fi

# Links lead from either folder into the other.
[ -z "$cluv_has_container" ] || export APPTAINER_BINDPATH="${APPTAINER_BINDPATH:+$APPTAINER_BINDPATH,}$cluv_top,$cluv_checkout"

if [ -n "$cluv_has_commit" ] && cluv_head=$(git -C "$cluv_checkout" rev-parse -q --verify HEAD 2>/dev/null) && [ "$cluv_head" != "$GIT_COMMIT" ]; then
  echo "sortie: $cluv_checkout is at another commit than this job, which runs its own copy of $GIT_COMMIT."
fi

# For a path that a bash script works out as it runs.
if [ -n "${BASH-}" ]; then
  export CLUV_SHARED_CHECKOUT="$cluv_real" CLUV_OWN_CHECKOUT="$cluv_top"
  cluv_stay_in_own() {
    set -- "$(pwd -P)/" "${OLDPWD-}"
    case $1 in "${CLUV_OWN_CHECKOUT:-/}"/*) ;; "${CLUV_SHARED_CHECKOUT:-/}"/*)
      set -- "$CLUV_OWN_CHECKOUT${1#"$CLUV_SHARED_CHECKOUT"}" "$2"
      [ ! -d "$1" ] || { builtin cd "$1" && OLDPWD=$2; }
      ;;
    esac
  }
  cd() { builtin cd "$@" && cluv_stay_in_own; }
  pushd() { builtin pushd "$@" && cluv_stay_in_own; }
  export -f cd pushd cluv_stay_in_own
fi
