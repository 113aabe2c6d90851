# shellcheck shell=sh disable=SC2154,SC2016
# Gives a batch script the files of its --input, --output and --error. The log gets both streams all the same.

# fill_pattern PATTERN: as slurmstepd does for a batch step. The fields are in the environment, and a dot ends the name.
fill_pattern() {
  pattern=$1 user=${SLURM_JOB_USER:-$(id -un)} host=$(uname -n) LC_ALL=C awk 'BEGIN {
    rest = ENVIRON["pattern"]; job = ENVIRON["SLURM_JOB_ID"]; is_task = "SLURM_ARRAY_TASK_ID" in ENVIRON
    number["j"] = number["J"] = job
    number["A"] = is_task ? ENVIRON["SLURM_ARRAY_JOB_ID"] : job
    number["a"] = is_task ? ENVIRON["SLURM_ARRAY_TASK_ID"] : "4294967294"
    number["b"] = substr(number["a"], length(number["a"]))
    number["n"] = number["t"] = "0"
    number["r"] = "SLURM_RESTART_COUNT" in ENVIRON ? ENVIRON["SLURM_RESTART_COUNT"] : "0"
    word["s"] = "batch"; word["u"] = ENVIRON["user"]; word["x"] = ENVIRON["SLURM_JOB_NAME"]
    word["N"] = ENVIRON["host"]; sub(/[.].*/, "", word["N"])
    # A backslash anywhere turns all fields off.
    if (index(rest, "\\")) {
      while ((at = index(rest, "\\")) > 0) { name = name substr(rest, 1, at - 1) substr(rest, at + 1, 1); rest = substr(rest, at + 2) }
    } else while (match(rest, /%[0-9]*/)) {
      name = name substr(rest, 1, RSTART - 1); width = substr(rest, RSTART + 1, RLENGTH - 1)
      rest = substr(rest, RSTART + RLENGTH); letter = substr(rest, 1, 1)
      if (letter in number) for (text = number[letter]; length(text) < width + 0 && length(text) < 10;) text = "0" text
      else if (letter in word) text = word[letter]
      else if (width == "" && letter == "%") text = "%"
      else { name = name (width == "" ? "%" : substr(width, length(width))); continue }
      name = name text; rest = substr(rest, 2)
    }
    printf "%s.", name rest
  }'
}

# stream_file PATTERN: sets $file, which is empty if the stream has none.
stream_file() {
  file=$(fill_pattern "$1") file=${file%.}
  case $file in
    '' | /dev/null | /dev/stdout | /dev/stderr | [Nn][Oo][Nn][Ee]) file= ;;
    /*) ;;
    *) file=$start/$file ;;
  esac
}

# The command's first steps make these too, which is too late for a file that lies behind one.
# link_early NAME TARGET
link_early() (
  cd "$dir/work/$prefix" && [ -e "$2" ] && mkdir -p "$(dirname "./$1")" && { [ -e "./$1" ] || ln -sn "$2" "./$1"; }
)

is_appending() {
  case $open_mode in
    '') [ "$attempt" -gt 1 ] && [ "$most_attempts" -gt 0 ] || scontrol show config | grep -Eqi '^JobFileAppend *= *(1|yes)' ;;
    *) [ "${open_mode#[Aa]}" != "$open_mode" ] ;;
  esac
} 2>/dev/null

make_output() {
  [ -n "$1" ] || return 1
  { [ -d "${1%/*}/" ] || mkdir -p "${1%/*}"; } && if [ -s "$1" ] && ! is_appending; then true >"$1"; else true >>"$1"; fi && return
  echo "sortie: cannot write to $1, so only the log has that output"
  return 1
} 2>/dev/null

# copy_to FILE: makes descriptor 5 a pipe to that file and to the log. The copier is no child of the command.
copy_to() {
  open_unnamed_pipe 4 || return
  (
    trap '' TERM HUP USR1 USR2
    { tee -a -- "$1" || cat; } </proc/self/fd/4 4<"$dir/log" 5>&- 7>&- 2>/dev/null &
  ) >&2
  exec 5>/proc/self/fd/4 4>&-
}

# write_to FILE: makes descriptor 5 the file itself, which the log follows until the command has ended. It needs GNU tail.
write_to() {
  command_id=$(exec sh -c 'echo $PPID')
  [ -f "$1" ] && tail --pid="$command_id" -s 1 /dev/null 2>/dev/null && size=$(($(wc -c <"$1"))) && exec 5>>"$1" || return
  (
    trap '' TERM HUP USR1 USR2
    # Opened here, as the script may rename the file.
    exec 4<"$1"
    tail --pid="$command_id" -s 0.2 -c "+$((size + 1))" -f /proc/self/fd/4 5>&- 7>&- 2>/dev/null &
  ) >&2
}

# open_output FILE IS_READ: sets descriptor 5.
open_output() { make_output "$1" >&2 && { { [ -n "$2" ] && write_to "$1"; } || copy_to "$1"; }; }

# In the process that becomes the command, whose stdout and stderr lead to the log.
open_streams() {
  describe_streams
  # As under sbatch, for `srun "$0"`.
  [ ! -e "$dir/script" ] || [ -x "$dir/script" ] || chmod u+x "$dir/script" 2>/dev/null
  stream_file "$input_pattern"
  if [ -n "$file" ] && ! command exec <"$file"; then
    echo "sortie: cannot read the script's --input, $file"
    exit 125
  fi 2>/dev/null
  stream_file "$output_pattern" && output_file=$file
  stream_file "${error_pattern:-$output_pattern}"
  if open_output "$output_file" "$reads_output"; then exec >&5 5>&-; fi
  if [ "$file" = "$output_file" ]; then exec 2>&1; elif open_output "$file" "$reads_error"; then exec 2>&5 5>&-; fi
}
