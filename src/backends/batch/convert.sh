# shellcheck shell=sh disable=SC2154
# Makes $root/images/$image_key/ready a .sif file of the image that is at $address now. Jobs keep their links to earlier ones.

create_root
images=$root/images/$image_key archive='' is_settled=''
# A job that the client has held got its image when it was submitted.
[ ! -e "$images/held-$id" ] || exit 0
case $address in
  *-archive:*)
    archive=$(TZ=UTC0 LC_ALL=C stat -Lc '%s %y' "${address#*:}" 2>/dev/null)
    [ -z "$archive" ] || [ "$archive" = "$(cat "$images/archive" 2>/dev/null)" ] || rm -f "$images/ready"
    is_settled=yes
    ;;
  *@sha256:*) is_settled=yes ;;
esac
# gc goes by this time.
touch -c "$images"
[ -z "$is_settled" ] || [ ! -e "$images/ready" ] || exit 0
load_login
program=${container:-$(container_program)}
command -v "$program" >/dev/null ||
  fail "$program is not on the PATH." "If it comes from a module, load it in login_setup. For Pyxis, set container = \"pyxis\"."
# A tag may have moved, so every submission takes a turn.
if [ -n "$is_settled" ]; then build_once "$images"; else build_once "$images/turn"; fi

# Their defaults are in the home and /tmp, which an image of many gigabytes would fill.
scratch=$images/scratch
rm -rf "$scratch" "$images/new.sif" && mkdir -p "$scratch/cache" || cannot_write
export APPTAINER_CACHEDIR="$scratch/cache" APPTAINER_TMPDIR="${APPTAINER_TMPDIR:-$scratch}"
export SINGULARITY_CACHEDIR="$scratch/cache" SINGULARITY_TMPDIR="${SINGULARITY_TMPDIR:-$APPTAINER_TMPDIR}"
unset APPTAINER_DISABLE_CACHE SINGULARITY_DISABLE_CACHE

# `pull` asks the registry for the tag's digest, and copies the cache's entry of that name if there is one.
# So an empty entry gives an empty file while the tag stays, and no image is copied.
if [ -s "$images/ready" ] && read -r entry <"$images/entry"; then
  (umask 077 && mkdir -p "$scratch/cache/${entry%/*}" && true >"$scratch/cache/$entry") || cannot_write
fi 2>/dev/null
case $address in *-archive:*) verb=build ;; *) verb=pull ;; esac
{ "$program" "$verb" "$images/new.sif" "$address" </dev/null 2>&1 3>&- || true >"$scratch/failed"; } |
  while IFS= read -r line; do
    case $line in *'Using cached'* | *'harmless EPERM'*) continue ;; esac
    [ -n "${is_announced-}" ] || mark output
    is_announced=yes
    printf '%s\n' "$line"
  done
[ ! -e "$scratch/failed" ] || rm -f "$images/new.sif"
entry=$(cd "$scratch/cache" && find . -name blob -prune -o -type f -size +0 -print)
chmod -R u+rwX "$scratch" && rm -rf "$scratch"

if [ ! -e "$images/new.sif" ] && [ -e "$images/ready" ]; then
  fail "could not get the current version of $address." \
    "The output is above. To use the version from before, set image = \"$images/ready\"."
fi
[ -e "$images/new.sif" ] || fail "could not convert $address." "The output is above. The job did not run."
if [ -s "$images/new.sif" ]; then
  rm -f "$images/entry" && echo "$archive" >"$images/archive" && mv "$images/new.sif" "$images/ready" &&
    echo "$entry" >"$images/entry" || cannot_write
fi
rm -f "$images/new.sif"
