# shellcheck shell=sh disable=SC2154,SC2034,SC2016
# Slurm shows the path that sbatch read as a job's command, and scripts find their folder by it. So sbatch reads a stub,
# which starts the runner, at the script's own path: $dir/$top leads to the stub's folder until the job turns it to the project.

as_words() { for word do printf " '%s'" "$(printf '%s\n' "$word" | sed "s/'/'\\\\''/g")"; done; }

# A purge of scratch takes empty folders of any age.
make_lasting() { mkdir -p "$1" && true >>"$1/.keep"; }

# open_entry NAME WORD...: the job runs those words with sh. Sets $top, $stdout and $guard for sbatch's arguments.
open_entry() {
  entry=entry-$1 top=work-$1
  shift
  # Only once, as the job may be turning the link by the time that it is sent again.
  if [ ! -d "$dir/$entry" ]; then
    if [ -e "$dir/work" ] || [ -L "$dir/work" ] || [ "$entry" != entry-0 ]; then ln -sfn "$entry" "$dir/$top"; else ln -sn "$entry" "$dir/work"; fi &&
      echo '#' >"$dir/$entry.guard" && mkdir "$dir/$entry" || cannot_write
  fi
  [ -L "$dir/$top" ] || top=work
  # A late call would read the user's script itself. sbatch reads this file after that, and fails if it is gone.
  guard=$dir/$entry.guard stub=$dir/$entry/$script_path
  mkdir -p "${stub%/*}" && {
    printf '%s' "$header" && echo "cd$(as_words "$dir") && rm -f $entry.guard || exit 125" &&
      if [ "$top" = work ]; then echo "[ ! -L work ] || rm -f work 2>/dev/null"; else echo "[ \"\$(readlink $top)\" = work ] || ln -sfn work $top"; fi &&
      printf 'exec /bin/sh%s >&2\n' "$(as_words "$@")"
  } >"$stub" || cannot_write
  case $start in /*) folder=$start ;; *) folder=$dir/$top/$start && make_lasting "$dir/$entry/$start" ;; esac
  choose_stdout "${folder%/.}"
}

# choose_stdout FOLDER: Slurm writes nothing to this file, but fails the job if it cannot open it.
choose_stdout() {
  case $output_pattern in /*) stdout=$output_pattern ;; *) stdout=$1/${output_pattern#./} ;; esac
  case ${stdout%/*}/ in
    *[%\\]* | */../*) false ;;
    # An array's task may start while another unpacks the project.
    "$dir/$top"/*) folder=${stdout#"$dir/$top"} && [ -z "$is_array" ] && make_lasting "$dir/$entry${folder%/*}" ;;
    *) [ -d "${stdout%/*}" ] && [ -w "${stdout%/*}" ] && { [ ! -e "$stdout" ] || { [ -f "$stdout" ] && [ -w "$stdout" ]; }; } ;;
  esac 2>/dev/null || stdout=
}

# After sbatch has failed: if the guard has gone, Slurm has the job, whatever this call said.
close_entry() {
  status=$?
  [ -e "$guard" ] || status=255
  return "$status"
}
