# shellcheck shell=sh disable=SC2154,SC1090,SC1091,SC2016
# Finds the build of $environment that a job may use. Needs $dir and unpack.sh.
# A build is a folder ROOT/envs/HASH/BUILD, which is never changed once ready. The job's prepared.sh names it.

# Package managers' files. They count for a build whether or not it was seen to read them, and so do new ones.
manifest_names='(^|/)(pyproject\.toml|setup\.(py|cfg)|(uv|pixi)\.toml|\.python-version|Pipfile|package(-lock)?\.json|environment\.ya?ml|[^/]*(requirements|constraints)[^/]*\.txt|[^/]*\.(lock|whl))$'

# list_sources FOLDER: "DIGEST  ./PATH" for each file. A link has its target's digest.
list_sources() (
  cd "$1" || exit
  # shellcheck disable=SC2086
  set -- $digester
  # A checkout's HEAD names its commit, and so stands for all that git can show.
  files=$(find . -name .git -prune -o -type f -exec "$@" {} + && { [ ! -f .git/HEAD ] || "$@" ./.git/HEAD; }) || exit
  {
    [ -z "$files" ] || printf '%s\n' "$files"
    find . -name .git -prune -o -type l -print | while IFS= read -r link; do
      digest=$(readlink "$link" | sha256)
      printf '%s  %s\n' "${digest%% *}" "$link"
    done
  } | LC_ALL=C sort
)

# digest_inputs BUILD: reads a listing of sources, and sums up the part that counts for this build. By its scope, that is
# "used": the files that it used; "names": those, and which files exist; "all": everything.
digest_inputs() (
  read -r scope <"$1/scope" || exit
  used=$1/used scope=$scope manifests=$manifest_names LC_ALL=C awk '
    BEGIN { while ((getline path <ENVIRON["used"]) > 0) used[path] }
    { path = substr($0, 67) }
    ENVIRON["scope"] == "all" || path in used || path ~ ENVIRON["manifests"] { print; next }
    ENVIRON["scope"] == "names" { print path }' | LC_ALL=C sort | sha256
)

# describe_tools BUILD: what a build rests on outside the project. Those are the image, and the interpreters.
describe_tools() (
  if [ -e "$dir/image.sh" ]; then
    . "$dir/image.sh" && printf '%s\n' "$image_was $image_header"
    exit
  fi
  while IFS= read -r python; do cksum <"$python"; done <"$1/interpreters" 2>/dev/null
  for python in python3 python; do (PATH=$first_path && command -v "$python"); done
  true
)

# Python writes bytecode as it goes, so that is no part of a build.
list_build() (cd "$1" && stat_files '%s %n' '%z %N' . -name __pycache__ -prune -o ! -type d)

# is_whole BUILD: whether all its files are there, at their sizes.
is_whole() {
  [ -s "$1/ready" ] && [ -s "$1/contents" ] || return
  list_build "$1" 2>/dev/null | contents=$1/contents LC_ALL=C awk '
    { found[$0] }
    END { while ((getline line <ENVIRON["contents"]) > 0) if (!(line in found)) exit 1 }'
}

# mark_used BUILD: gc and a site's purge both go by these times.
mark_used() {
  touch -c "$1" "${1%/*}"
  find "$1" \( -mtime +2 -o -atime +2 \) -exec touch -ch {} +
  true
} 2>/dev/null

# use_build BUILD
use_build() {
  mark_used "$1"
  echo "sortie_build=${1#"${dir%/jobs/*}"/envs/}" >"$dir/prepared.$$" && mv -f "$dir/prepared.$$" "$dir/prepared.sh"
}

# Whether the build that the job was given still works on this machine. A rank may have only its job's.
has_build() (
  name=${dir##*/}
  for file in "$dir/prepared.sh" "${dir%/*}/${name%%.*}/prepared.sh" ''; do [ ! -s "$file" ] || break; done
  [ -n "$file" ] && . "$file" || exit
  build=${dir%/jobs/*}/envs/$sortie_build
  is_whole "$build" || exit
  [ -e "$dir/image.sh" ] || while IFS= read -r python; do [ -x "$python" ] || exit; done <"$build/interpreters" || exit
  if [ "$file" = "$dir/prepared.sh" ]; then mark_used "$build"; else use_build "$build"; fi
)

# A name for the job's files, so that they are compared with a build only once.
source_key() {
  if [ -e "$dir/packs/order" ]; then sha256 <"$dir/packs/order"; else sha256 <"$dir/work/.git/HEAD"; fi | cut -c 1-32
}

list_job_sources() (
  [ -e "$dir/packs/order" ] || { list_sources "$dir/work/" && exit; } || exit
  # The login node's own disk is much quicker than a shared one, if it has the room.
  for parent in "${TMPDIR:-/tmp}" "$dir"; do
    scratch=$(mktemp -d "$parent/sortie-sources.XXXXXX") || continue
    listing=$(unpack "$scratch/copy" && list_sources "$scratch/copy")
    status=$?
    rm -rf "$scratch"
    [ "$status" -ne 0 ] || { [ -z "$listing" ] || printf '%s\n' "$listing"; exit 0; }
  done 2>/dev/null
  exit 1
)

# Gives the job a whole build that was made from the same inputs as its own, or fails.
find_build() (
  key=$(source_key) is_listed=''
  for build in "${dir%/jobs/*}/envs/$environment"/*; do
    [ -s "$build/ready" ] || continue
    if ! grep -qsx "$key" "$build/fits"; then
      [ -n "$is_listed" ] || sources=$(list_job_sources) || exit
      is_listed=yes
      [ "$({ [ -z "$sources" ] || printf '%s\n' "$sources"; } | digest_inputs "$build")" = "$(cat "$build/inputs")" ] || continue
      echo "$key" >>"$build/fits"
    fi
    [ "$(describe_tools "$build")" = "$(cat "$build/tools")" ] && is_whole "$build" && use_build "$build" && exit
  done 2>/dev/null
  exit 1
)
