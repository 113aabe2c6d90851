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

# The files that the refs need. A purge can take one and leave the refs.
list_needed() (cd "$GIT_DIR" && for file in HEAD shallow objects/pack/pack-*; do [ ! -e "$file" ] || echo "$file"; done)

is_intact() {
  [ -d "$GIT_DIR/refs" ] && [ -d "$GIT_DIR/objects" ] && [ -s "$GIT_DIR/needed" ] || return
  while read -r file; do [ -e "$GIT_DIR/$file" ] || return; done <"$GIT_DIR/needed"
}

# Without refs, the client sends all again. The objects that are left stay, as jobs borrow them.
if [ -z "$commit" ] && ! is_intact; then
  rm -rf "$GIT_DIR/refs/sortie" "$GIT_DIR/packed-refs" && git init -q --bare && list_needed >"$GIT_DIR/needed" || cannot_write
fi
# gc and a site's purge both go by these times.
touch "$GIT_DIR"
find "$GIT_DIR" \( -mtime +2 -o -atime +2 \) -exec touch -c {} +
if [ -n "$commit" ]; then
  git index-pack --stdin >/dev/null || cannot_write
  printf %s "$shallow" >>"$GIT_DIR/shallow"
  [ -s "$GIT_DIR/shallow" ] || rm -f "$GIT_DIR/shallow"
  list_needed >"$GIT_DIR/needed.$$" && mv -f "$GIT_DIR/needed.$$" "$GIT_DIR/needed" || cannot_write
  git update-ref "refs/sortie/$commit" "$commit" 2>/dev/null || git cat-file -e "$commit"
else
  mark commits
  git for-each-ref --sort=-committerdate --count=200 --format='%(objectname)' refs/sortie
fi
