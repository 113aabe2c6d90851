# shellcheck shell=bash disable=SC2154,SC1091
# Runs at the end of a login, after shell-functions.sh. It runs login_setup, and writes what login.sh takes over.

sortie_draft=$SORTIE_LOGIN
[ ! -e "$sortie_draft/variables" ] || exit 0
unset SORTIE_LOGIN BASH_XTRACEFD fish_trace prompt

sortie_quote() {
  local quote="'\\''"
  printf -v sortie_quoted "'%s'" "${1//\'/$quote}"
}

sortie_assign() { sortie_quote "$2" && printf '%s=%s\n' "$1" "$sortie_quoted"; }

sortie_write_login() {
  local sortie_name sortie_lines='' sortie_limits sortie_gone=''
  printf '%s\n' "${_LMFILES_-}" >>"$sortie_draft/trace"
  # Exported functions do not survive a step through dash, so they travel as text.
  SORTIE_FUNCTIONS=$(declare -fx)
  export SORTIE_FUNCTIONS
  for sortie_name in $(compgen -e); do
    case $sortie_name in _ | PWD | OLDPWD | SHLVL | IFS | SSH_CLIENT | SHELLOPTS | BASHOPTS) continue ;; esac
    sortie_quote "${!sortie_name}"
    sortie_lines+="login_variable $sortie_name $sortie_quoted"$'\n'
  done
  while IFS=' =' read -r _ sortie_name _; do
    [[ ! $sortie_name =~ ^[A-Z][A-Z0-9_]*$ ]] || [ -n "${!sortie_name+set}" ] || sortie_gone+=" $sortie_name"
  done <"$sortie_draft/before"
  # A scheduler passes these on too. Its sizes are in the units of sh.
  sortie_limits=$(set -o posix && echo "umask $(umask)" && for sortie_name in c d f l m n s t v; do
    printf 'ulimit -S -%s ' "$sortie_name" && ulimit -S "-$sortie_name"
  done)
  sortie_assign login "$sortie_lines"
  sortie_assign login_gone "$sortie_gone"
  sortie_assign login_limits "$sortie_limits"
  sortie_assign setup_said "$(<"$sortie_draft/said")"
}

# A trap, as login_setup may exit.
trap 'set +eux; unset IFS; sortie_write_login >"$sortie_draft/part" && command -p mv "$sortie_draft/part" "$sortie_draft/variables"' EXIT
exec 5>>"$sortie_draft/trace"
BASH_XTRACEFD=5
set -x
. "$sortie_draft/setup" </dev/null >"$sortie_draft/said" 2>&1
