# shellcheck shell=sh disable=SC2154,SC2034,SC1091
# A pod with no workspace takes its files with it, so it hands its outputs over before it ends.

# The list of outputs, an empty line, and then each one's content, or a link's target.
write_bundle() (
  . "$dir/job.sh"
  cd "$dir/work/$prefix" && cat "$dir/outputs" && echo || exit
  newline='
'
  while IFS= read -r line; do
    path=${line#*|*|*|*|}
    while [ "${path#*//n}" != "$path" ]; do path=${path%%//n*}$newline${path#*//n}; done
    if [ -L "$path" ]; then readlink -n "$path"; else cat "$path"; fi || exit
  done <"$dir/outputs"
)

fits_in_log() {
  command -v base64 >/dev/null &&
    awk -F '|' -v most="$inline_bytes" '{ total += $2 } END { exit !(most > 0 && total <= most && NR <= 1000) }' "$dir/outputs"
}

# Sets $outputs_are to none, inline, held or dropped.
offer_outputs() {
  [ -s "$dir/outputs" ] || return 0
  if fits_in_log && write_bundle >"$scratch/bundle" 2>/dev/null && digest=$(sha256sum <"$scratch/bundle"); then
    marker outputs "${digest%% *}"
    base64 <"$scratch/bundle"
    outputs_are=inline
  elif [ "$hold" -gt 0 ] && [ "$cause" != signal ]; then
    outputs_are=held
  else
    outputs_are=dropped
  fi
}

# hold_for_client EXIT_RECORD. The client touches a file as it reads, so the wait is counted from its last sign of life.
hold_for_client() {
  stopped='' waited=0
  while [ -z "$stopped" ] && [ "$waited" -lt "$hold" ] && [ ! -e "$scratch/released" ]; do
    pause 1
    # Log rotation may take the record, and nothing else shows that this pod's job is over.
    marker end "$1"
    waited=$((waited + 1))
    if [ -e "$scratch/wanted" ]; then waited=0 && rm -f "$scratch/wanted"; fi
  done
}
