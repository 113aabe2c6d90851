# shellcheck shell=sh disable=SC2154,SC2034
# Shared by the scripts that work on a cluster's root folder. Needs $login_setup and $format.

# While these are set, `bash -c` reads ~/.bashrc, here and in a job. That may print, or exec another shell.
unset SSH_CLIENT SSH2_CLIENT

# fail CAUSE [FIX]
fail() {
  printf '%s\n' "$1" >&2
  [ -z "${2-}" ] || printf 'fix: %s\n' "$2" >&2
  exit 1
}

# Takes over the variables of a login shell that has run $login_setup. Its step comes on stdin,
# so that it still runs if a profile execs another shell. $setup_said is what $login_setup printed.
load_login() {
  [ -z "${login_loaded-}" ] || return 0
  login_loaded=yes
  shell=$(command -v bash) || shell=/bin/sh
  reply=$(echo "exec $shell -c 'eval \"\$SORTIE_LOGIN\"'" |
    SORTIE_LOGIN="printf @setup@; exec 2>&1
{ $login_setup
true; } </dev/null; exec /bin/sh -c 'unset SORTIE_LOGIN; echo @login@; export -p'" "$shell" -l 2>/dev/null)
  case $reply in *@setup@*) setup_said=${reply#*@setup@} setup_said=${setup_said%%@login@*} ;; esac
  case $reply in *@login@*) command eval "${reply#*@login@}" 2>/dev/null ;; esac
  return 0
}

# need_variables NAME...: for the names in a configured path.
need_variables() {
  for needed do
    eval "[ -n \"\${$needed-}\" ] || { load_login; [ -n \"\${$needed-}\" ]; }" ||
      fail "\$$needed is not set there, not even in a login shell." "Spell the path out in the cluster's settings."
  done
}

# Makes $root absolute, and refuses a root that a newer sortie has laid out.
open_root() {
  case $root in /*) ;; *) root=$HOME/$root ;; esac
  found=$format
  [ ! -s "$root/format" ] || read -r found <"$root/format"
  [ "$found" = "$format" ] || fail "$root has format $found, and this sortie knows only $format." "Upgrade sortie."
}

cannot_write() {
  fail "cannot write to $root." "Free some space there (sortie gc), or set another root for this cluster."
}

create_root() {
  open_root
  [ ! -s "$root/format" ] || [ ! -d "$root/claims" ] || [ ! -d "$root/packs" ] || [ ! -d "$root/jobs" ] || return 0
  mkdir -p "$root/packs" "$root/jobs" "$root/claims" && echo "$format" >"$root/format" || cannot_write
}
