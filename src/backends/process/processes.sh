# shellcheck shell=sh disable=SC2154,SC2034
# Finds jobs' processes.

here=$(uname -n)
{ read -r this_boot </proc/sys/kernel/random/boot_id || this_boot=$(sysctl -n kern.bootsessionuuid); } 2>/dev/null

# is_alive PID FOLDER: whether that pid still works for the folder, and has not passed to another program.
is_alive() {
  kill -0 "$1" || return
  if [ ! -d /proc/self ]; then line=$(ps -ww -o command= -p "$1"); else
    # `read` starts no process, but an exec can cut its line short, and for a moment leaves the file empty.
    read -r line <"/proc/$1/cmdline"
    case $line in *"/jobs/${2##*/}"*) ;; *) line=$(tr -d '\0' <"/proc/$1/cmdline") ;; esac
    [ -n "$line" ] || [ ! -e "/proc/$1/exe" ] || return 0
  fi
  case $line in *"/jobs/${2##*/}"*) ;; *) return 1 ;; esac
} 2>/dev/null

# find_process FOLDER PID HOST: sets $state, $pid and $host. An older job's folder does not name its host.
find_process() {
  pid=$2 host='' boot=''
  [ -n "$pid" ] || read -r pid <"$1/../../claims/${1##*/}"
  read -r host boot <"$1/machine"
  host=${host:-${3:-$here}}
  if [ "$host" = "$here" ] && [ "${boot:-$this_boot}" != "$this_boot" ]; then state=restarted
  elif is_alive "$pid" "$1"; then state=active
  elif [ -z "$pid" ]; then state=unknown
  # Looked at last, as a laptop's host name changes with its network.
  elif [ "$host" = "$here" ]; then state=gone
  else state=elsewhere; fi
} 2>/dev/null

# live_runners FOLDER...: prints the id and the pid of each of these tasks that runs.
live_runners() {
  for folder do [ ! -e "$folder/exit" ] && read -r pid <"$folder/claim" && is_alive "$pid" "$folder" && echo "${folder##*/} $pid"; done
  return 0
} 2>/dev/null
