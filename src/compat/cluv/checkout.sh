# shellcheck shell=sh disable=SC2154,SC2016
# After hand-back.sh. Brings the user's $checkout to $commit, on $branch if there is one, unless that would lose something of theirs or
# change the code under a queued job. With $has_pack, stdin has the objects. Lines that start with @ are the reply.

say() { printf '@%s\n' "$*"; }
held() { say held "$*" && exit 0; }
one_line() { printf %s "$1" | tr -s '\n\t' ' '; }
has() { git cat-file -e "$1" 2>/dev/null; }

export GIT_TERMINAL_PROMPT=0
mkdir -p "$checkout" && cd "$checkout" || exit
top=$PWD real=$(pwd -P)
say top "$top"
say real "$real"
# What a job script may build the checkout's path from.
awk 'BEGIN { for (name in ENVIRON) if ((name ~ /^(USER|LOGNAME)$/ || ENVIRON[name] ~ /^\//) && ENVIRON[name] !~ /\n/)
  print "@variable " name "=" ENVIRON[name] }'
say now "$(date +%s)"

mkdir -p "$stand_ins" && echo '*' >"$stand_ins/.gitignore" || exit
# Those of jobs whose folders are gone.
find "$stand_ins" -mindepth 2 -maxdepth 2 -type l ! -exec test -e {} \; \
  -exec sh -c 'rm -f "$1" "${1%/*}/.started" "${1%/*}/.linked" && rmdir "${1%/*}"' sh {} \; 2>/dev/null
# has_left STAMP: a job whose node died has no exit record, nor has an array that was cancelled with tasks still queued.
has_left() {
  [ -n "$is_slurm" ] && read -r its_cluster its_id <"$1" && [ -n "$its_id" ] || return
  # Clusters can share a home.
  [ -n "${alive+asked}" ] || alive=$(scontrol show config | awk '$1 == "ClusterName" { print "@" $3 }' &&
    squeue --all -h -u "$(id -un)" -o %F) || alive=
  echo "$alive" | grep -qxF "@$its_cluster" && ! echo "$alive" | grep -qxF "$its_id"
}
cluv_hand_back "$top" has_left </dev/null | sed 's/^/@left /'
[ -n "$commit" ] || exit 0
command -v git >/dev/null || { echo 'git is not installed there.' >&2 && exit 1; }

if [ ! -e .git ]; then
  git init -q . || exit
  [ -z "$url" ] || git remote add "$remote" "$url" || exit
fi

if [ -n "$has_pack" ]; then
  git index-pack --stdin >/dev/null || exit
  for edge in $shallow; do
    # A repository that has the history must not be told to forget it.
    ! has "$edge" || git rev-list --quiet "$edge" 2>/dev/null || echo "$edge" >>"$(git rev-parse --git-path shallow)" || exit
  done
elif ! git rev-list --quiet --objects "$commit" --not --all 2>/dev/null; then
  git for-each-ref --sort=-committerdate --count=200 --format='@known %(objectname)'
  say missing
  exit 0
fi
# The ref keeps the commit for its jobs, wherever the branches go. One that was not sent may have been made here.
if [ -n "$has_pack" ]; then kind=sent; else kind=found; fi
git update-ref "refs/sortie/$kind/$commit" "$commit" || exit
printf '%s\n' "$tags" | while read -r id tag; do
  [ -z "$tag" ] || git update-ref "$tag" "$id" '' 2>/dev/null
done

# Other batch jobs that start in the checkout run whatever it holds by then.
queued_here() {
  [ -n "$is_slurm" ] && [ -n "$head" ] || return 0
  queue=$(squeue --all -h -u "$(id -un)" -O ArrayJobID:30,BatchFlag:5,WorkDir:4096) || return
  printf '%s\n' "$queue" | top=$top real=$real awk '$2 > 0 {
    folder = $0; sub(/^ *[^ ]+ +[^ ]+ +/, "", folder); sub(/ *$/, "/", folder)
    if (folder ~ /\/jobs\/[^\/]*\/work[^\/]*\// || seen[$1]++) next
    if (index(folder, ENVIRON["top"] "/") == 1 || index(folder, ENVIRON["real"] "/") == 1) printf "%s%s", count++ ? ", " : "", $1 }'
}

# is_kept REVISION REF_PREFIX...: whether it is in $commit, or in one of those refs.
is_kept() {
  revision=$1
  shift
  git merge-base --is-ancestor "$revision" "$commit" || [ -n "$(git for-each-ref --count=1 --contains "$revision" "$@")" ]
}

head=$(git rev-parse -q --verify HEAD) on=$(git symbolic-ref -q HEAD)
if [ "$head" != "$commit" ]; then
  jobs=$(queued_here) || held 'squeue cannot tell whether jobs use it'
  [ -z "$jobs" ] || { say busy && held "jobs that were queued from it would run other code: $jobs"; }
  [ -z "$head" ] || [ -n "$shallow" ] || git merge-base HEAD "$commit" >/dev/null || is_kept HEAD refs/sortie ||
    held 'it has no history in common with this project'
  [ -z "$head" ] || [ -n "$on" ] || is_kept HEAD refs/heads refs/tags refs/remotes refs/sortie/sent ||
    held 'its HEAD has commits that are on no branch'
fi
if [ "$head" != "$commit" ] || [ "$on" != "${branch:+refs/heads/$branch}" ]; then
  set -- --detach
  if [ -n "$branch" ]; then
    ! has "refs/heads/$branch" || is_kept "refs/heads/$branch" refs/sortie/sent refs/remotes ||
      held "its branch $branch has commits that are nowhere else"
    set -- -B "$branch"
  fi
  said=$(git checkout -q --no-overwrite-ignore "$@" "$commit" 2>&1) || held "git says: $(one_line "$said")"
  if [ -n "$upstream" ] && git config "remote.$remote.url" >/dev/null && ! git config "branch.$branch.remote" >/dev/null; then
    git config "branch.$branch.remote" "$remote" && git config "branch.$branch.merge" "$upstream"
  fi
fi
say current
git -c core.quotePath=false diff --name-only --ignore-submodules HEAD | sed 's/^/@edited /'

cd "./$project" || exit
if [ -n "$results" ]; then
  mkdir -p "$results" "$(dirname "./$link")" || exit
  [ -e "$link" ] || [ -L "$link" ] || ln -s "$results" "./$link" || exit
fi
[ -n "$is_package" ] || exit 0
stamp=$top/$stand_ins/synced
[ -z "$is_forced" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$commit $project" ] && [ -d "$top/$workspace/.venv" ] && exit 0
# UV_OFFLINE is meant for the compute nodes.
unset UV_OFFLINE
if uv sync --quiet </dev/null >&2; then echo "$commit $project" >"$stamp"; else say unsynced; fi
