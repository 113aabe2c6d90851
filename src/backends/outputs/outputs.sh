# shellcheck shell=sh disable=SC2154
# Lists job folders as they are now. Needs folder.sh, $outputs, $prefix, and two functions: `folders`, which prints
# the folders' names, and `starts FOLDER`, which prints the places under a project's folder where outputs can lie.

# A disk may remember for some seconds that a file was missing, though its folder names it by now.
await_listings() {
  for own in "$1"/*; do
    case ${own##*/} in
      before | outputs | exit) until [ -e "$own" ] || [ "$((waited += 1))" -gt 10 ]; do sleep 1; done ;;
    esac
  done
}

survey_outputs() {
  waited=0
  inner=work/${prefix:+${prefix%/}/}
  [ "$outputs" = changed ] || passed_over=
  {
    while read -r name; do
      await_listings "$name"
      for own in started before ready launched ended outputs exit log; do existing "$name/./$own"; done
      starts "$name/./$inner"
    done | describe '' "$passed_over" || echo !
  } | compare "$outputs" "$inner./"
}

# send_survey KIND: `outputs` or `written`.
send_survey() {
  mark listing "$(date +%s)"
  { said=$({ folders | "survey_$1"; } 2>&1 >&4); } 4>&1 && return
  mark incomplete
  printf '%s\n' "$said" | head -n 20
}
