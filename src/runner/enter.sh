#!/bin/sh
# shellcheck disable=SC1090
# enter.sh DIR RANK [COMMAND...]: runs a command, or a shell, in the folder and environment of the job's own command.

# That environment was saved by bash, if there is one.
if [ -z "${sortie_entering-}" ] && command -v bash >/dev/null; then sortie_entering=yes exec bash "$0" "$@"; fi
unset sortie_entering
sortie_saved=$1/secrets-$2.sh sortie_end=$1/exit sortie_term=${TERM:-xterm} sortie_waits=0
shift 2
until [ -s "$sortie_saved" ]; do
  if [ -e "$sortie_end" ]; then
    echo 'sortie: the job has ended.' >&2
    exit 125
  fi
  sortie_waits=$((sortie_waits + 1))
  [ "$sortie_waits" -ne 15 ] || echo "sortie: waiting for the job's setup to finish." >&2
  sleep 0.2
done
. "$sortie_saved" 2>/dev/null
export TERM="$sortie_term"

if [ $# -eq 0 ]; then
  case ${SHELL-} in
    '' | */nologin | */false) ;;
    *) [ ! -x "$SHELL" ] || exec "$SHELL" ;;
  esac
  exec "${BASH:-sh}"
fi
if ! command -v -- "$1" >/dev/null && [ ! -e "$1" ]; then
  printf 'sortie: %s: command not found on %s\n' "$1" "$(uname -n)" >&2
  exit 127
fi
exec "$@"
