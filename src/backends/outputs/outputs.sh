# shellcheck shell=sh disable=SC2154
# Lists job folders as they are now. Needs folder.sh, $outputs, $prefix, and two functions: `folders`, which prints
# the folders' names, and `starts FOLDER`, which prints the places under a project's folder where outputs can lie.

survey_outputs() {
  inner=work/${prefix:+${prefix%/}/}
  [ "$outputs" = changed ] || passed_over=
  {
    while read -r name; do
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
