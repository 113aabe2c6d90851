# shellcheck shell=sh disable=SC2154
# The project's bare $repository. It lists the commits that it has, or takes a pack for $commit from stdin.

create_root
command -v git >/dev/null || load_login
command -v git >/dev/null || fail "git is not installed there." "Use --sync snapshot."
export GIT_DIR="$root/git/$repository"
if [ ! -d "$GIT_DIR" ]; then
  draft=$root/incoming/git.$$
  mkdir -p "$root/git" "$draft" && GIT_DIR=$draft/$repository git init -q --bare || cannot_write
  # It fails only if another submission was quicker.
  mv "$draft/$repository" "$root/git/" 2>/dev/null
  rm -rf "$draft"
fi
# gc goes by this time.
touch "$GIT_DIR"
if [ -n "$commit" ]; then
  git index-pack --stdin >/dev/null || cannot_write
  printf %s "$shallow" >>"$GIT_DIR/shallow"
  [ -s "$GIT_DIR/shallow" ] || rm -f "$GIT_DIR/shallow"
  git update-ref "refs/sortie/$commit" "$commit" 2>/dev/null || git cat-file -e "$commit"
else
  mark commits
  git for-each-ref --sort=-committerdate --count=200 --format='%(objectname)' refs/sortie
fi
