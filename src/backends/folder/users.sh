# shellcheck shell=sh
# Helps to find what uses a job's folder, without a scheduler.

# A line "/proc/PID/... -> PATH" for each open file and working folder that lies in some job's `work`.
list_open_paths() {
  if [ -d /proc/self/fd ]; then
    printf '%s\n' /proc/[0-9]*/cwd /proc/[0-9]*/fd/* | xargs ls -ld
  else
    lsof -n -P -w -u "$(id -u)" -F pn | awk '/^p/ { pid = substr($0, 2) } /^n/ { print "/proc/" pid "/ -> " substr($0, 2) }'
  fi | LC_ALL=C grep -a '/jobs/[^/]*/work'
  return 0
} 2>/dev/null

# list_link_targets FOLDER: where the links near the top of a job's folder lead.
list_link_targets() {
  find "$1" -maxdepth 4 -type l -exec sh -c 'for link do readlink -f "$link"; done' sh {} +
  return 0
} 2>/dev/null
