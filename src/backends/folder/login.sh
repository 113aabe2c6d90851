# shellcheck shell=sh disable=SC2154,SC2016,SC1090,SC1091,SC2086,SC2034
# The environment of the user's login, as their own shell makes it in a terminal, after $login_setup.
# The client sets $login_step and $login_scan, the texts of login-step.sh and login-scan.awk. $is_here says that
# sortie itself runs on this machine, and so has that environment already.

login='' login_limits='' login_loaded='' setup_said=''

# login_variable NAME VALUE: `$login` has such a line for each variable.
login_variable() {
  # shellcheck disable=SC2254
  case $1 in $login_names) command export "$1=$2" ;; esac
} 2>/dev/null

# take_variables PATTERN
take_variables() { login_names=$1 && eval "$login"; }

# For a subshell that is about to exec. Names in lower case come only now, as they could clash with a script's own.
become_login() {
  eval "$login_limits" 2>/dev/null
  take_variables '[[:lower:]]*'
}

# start_login OPTION...: starts the user's shell as sshd would, and traces what its start-up files do.
start_login() (
  shell=${SHELL:-/bin/sh} extra=''
  # Only bash and fish keep a trace of commands apart from what a profile captures with 2>&1.
  case $shell in
    */bash) extra=BASH_XTRACEFD=5 && set -- -x "$@" ;;
    */fish) extra=fish_trace=1 ;;
    */zsh) set -- -o sourcetrace "$@" ;;
    # csh files tell a terminal by $?prompt, which -c leaves unset.
    *csh) [ "$1" != -i ] || extra='prompt=>' ;;
  esac
  bash=$(command -v bash)
  set -- SORTIE_LOGIN="$draft" TERM="${TERM:-xterm}" $extra "$bash" --norc -c 'exec -a "-${0##*/}" "$0" "$@"' "$shell" "$@"
  # The shell that sshd started has read a start-up file, which must not count twice. /proc has its variables from before.
  if [ -z "${is_here-}" ] && grep -qs SSH_CONNECTION= "/proc/$PPID/environ"; then
    # They stay off command lines, which other users can read.
    set -- env -i "$bash" --norc -c 'while IFS= read -r -d "" variable; do export "$variable"; done <"$0"; exec "$@"' \
      "/proc/$PPID/environ" "$(command -v env)" "$@"
  else
    set -- env "$@"
  fi
  ! command -v timeout >/dev/null || set -- timeout -s KILL 50 "$@"
  ! command -v setsid >/dev/null || set -- setsid "$@"
  cd && exec "$@"
) >/dev/null 2>>"$draft/trace" 5>&2 3>&- 4>&-

read_profile() {
  step='exec bash "$SORTIE_LOGIN/step"'
  # conda's functions are not exported, and scripts need them.
  case ${SHELL-} in */bash) first='set +x; export -f $(compgen -A function | grep -E "conda|mamba") >/dev/null; ' ;; *) first= ;; esac
  start_login -i -c "$first$step" </dev/null
  # A profile may exec another shell, which then reads stdin. That one is started again, so that it is interactive too.
  if [ $? -ne 137 ] && [ ! -e "$draft/variables" ]; then
    printf '\n\n\n\n%s\n' "sh -c '\"\$(readlink /proc/\$PPID/exe)\" -i -c \"\$0\" </dev/null' '$step'" "$step" |
      start_login -i -c "$step"
  fi
  # Or it may end in something that needs a terminal, such as tmux.
  [ -e "$draft/variables" ] || start_login -c "$first$step" </dev/null
}

# The session's own variables are part of it, so each ssh connection logs in afresh.
stamp_login() (
  set -f
  IFS='
'
  # Opening a file makes NFS look at it again.
  for file in $login_files; do [ ! -f "$file" ] || true <"$file"; done
  { printf '%s\n' "$login_setup" "$login_session" && stat -Lc '%n %i %s %y %z' $login_files; } 2>&1 | cksum
) 2>/dev/null

# Prints the files whose change may change the login. It fails if one was edited while the shell read it.
list_login_files() (
  take_variables '[![:lower:]]*' && PATH=$first_path
  { LC_ALL=C awk "$login_scan" "$draft/trace" || echo failed; } | {
    while read -r kind path; do
      [ "$kind" != failed ] || exit
      # A pattern stands for its matches.
      IFS='' && set -- $path && unset IFS
      [ $# -le 500 ] || continue
      for file do
        if [ "$kind" != folder ] && [ -e "$file" ] && [ ! -f "$file" ]; then continue; fi
        # shellcheck disable=SC3013
        [ "$kind" != read ] || [ ! "$file" -nt "$draft/step" ] || exit
        printf '%s\n' "$file"
      done
    done
  }
)

# The variables may be secret.
keep_login() (
  umask 077
  find "${kept%/*}" -type f -mmin +60 -exec rm -f {} +
  login_files=$(list_login_files) && stamp=$(stamp_login) || exit
  {
    echo "login_until=$(($(date +%s) + 3600)) login_stamp='$stamp'"
    printf "login_files='%s'\n" "$(printf '%s\n' "$login_files" | sed "s/'/'\\\\''/g")"
    cat "$draft/variables"
  } >"$kept.$$" && mv -f "$kept.$$" "$kept"
) 2>/dev/null

# Sets $kept to the file for this connection's login, in a folder that is the user's alone. Without one, none is kept.
find_kept() {
  kept=${XDG_RUNTIME_DIR:-/tmp}/sortie-login-${USER-}
  [ -d "$kept" ] || mkdir -m 700 "$kept" 2>/dev/null
  # shellcheck disable=SC3067
  [ ! -L "$kept" ] && [ -O "$kept" ] || { kept='' && return; }
  set -- ${SSH_CONNECTION-}
  kept=$kept/${2-}.${#login_setup}${SSH_TTY:+.terminal}
}

recall_login() {
  [ -f "$kept" ] && . "$kept" || return
  [ "$(date +%s)" -lt "$login_until" ] && [ "$(stamp_login)" = "$login_stamp" ]
}

# capture_login STEP: has the function STEP run login-step.sh, and reads what that wrote.
capture_login() {
  login='' login_limits='' login_gone='' setup_said=''
  draft=$(mktemp -d "${XDG_RUNTIME_DIR:-/tmp}/sortie-login.XXXXXX" || mktemp -d "$HOME/.sortie-login.XXXXXX") || return
  printf '%s\n' "$login_setup" >"$draft/setup" && export -p >"$draft/before" && printf '%s\n' "$login_step" >"$draft/step" && "$1"
  if [ -s "$draft/variables" ]; then
    . "$draft/variables"
    [ -z "$kept" ] || keep_login
  fi
  rm -rf "$draft"
  [ -n "$login" ]
} 2>/dev/null

run_setup() { SORTIE_LOGIN=$draft bash "$draft/step" </dev/null 5>/dev/null 3>&- 4>&-; }

# load_login [anew]: takes over the login's variables. On this machine, only `anew` reads the start-up files again.
load_login() {
  [ "$login_loaded" != anew ] && [ "$login_loaded" != "${1:-yes}" ] && command -v bash >/dev/null || return 0
  kept='' login_loaded=anew
  if [ -z "${is_here-}" ]; then
    login_session=$(export -p)
    find_kept
    recall_login || capture_login read_profile || return
  elif [ $# -gt 0 ]; then
    capture_login read_profile || return
  else
    login_loaded=yes
    [ -n "$login_setup" ] || return 0
    capture_login run_setup || return
  fi
  unset $login_gone
  take_variables '[![:lower:]]*'
  take_variables '*_proxy'
}

# need_variables NAME...: for the names in a configured path.
need_variables() {
  for needed do
    eval "[ -n \"\${$needed-}\" ] || { load_login anew; take_variables $needed; [ -n \"\${$needed-}\" ]; }" ||
      fail "\$$needed is not set there, not even in a login shell." "Spell the path out."
  done
}
