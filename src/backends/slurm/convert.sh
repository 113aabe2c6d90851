# shellcheck shell=sh disable=SC2154
# Turns the image at $address into $root/images/$image_key/ready, a .sif file, unless that is there.

create_root
# An archive may have been replaced since it was converted. Jobs keep their links to the earlier image.
archive=
case $address in *-archive:*) archive=$(TZ=UTC0 LC_ALL=C stat -Lc '%s %y' "${address#*:}" 2>/dev/null) ;; esac
[ -z "$archive" ] || [ "$archive" = "$(cat "$root/images/$image_key/archive" 2>/dev/null)" ] || rm -f "$root/images/$image_key/ready"
if [ -e "$root/images/$image_key/ready" ]; then
  # gc goes by this time.
  touch "$root/images/$image_key"
  exit 0
fi
load_login
program=${container:-$(container_program)}
command -v "$program" >/dev/null ||
  fail "$program is not on the PATH." "If it comes from a module, load it in login_setup. For Pyxis, set container = \"pyxis\"."
build_once "$root/images/$image_key"

# Their defaults are in the home and /tmp, which an image of many gigabytes would fill.
rm -rf "$place/scratch" "$place/new.sif" && mkdir "$place/scratch" || cannot_write
export APPTAINER_CACHEDIR="${APPTAINER_CACHEDIR:-$place/scratch}" APPTAINER_TMPDIR="${APPTAINER_TMPDIR:-$place/scratch}"
export SINGULARITY_CACHEDIR="${SINGULARITY_CACHEDIR:-$APPTAINER_CACHEDIR}" SINGULARITY_TMPDIR="${SINGULARITY_TMPDIR:-$APPTAINER_TMPDIR}"
mark output
"$program" build "$place/new.sif" "$address" </dev/null 2>&1 3>&-
status=$?
chmod -R u+rwX "$place/scratch" && rm -rf "$place/scratch"
[ "$status" -eq 0 ] || fail "could not convert $address." "The output is above. The job did not run."
echo "$archive" >"$place/archive" && mv "$place/new.sif" "$place/ready" || cannot_write
