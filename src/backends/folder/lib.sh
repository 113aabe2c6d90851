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
      fail "\$$needed is not set there, not even in a login shell." "Spell the path out."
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

# gc removes things under the root, so sortie takes no folder that has other uses. A purge may have taken `format`.
is_foreign_root() {
  [ ! -d "$root/claims" ] || [ ! -d "$root/packs" ] || return 1
  for entry in "$root"/* "$root"/.[!.]*; do
    [ -e "$entry" ] && [ "${entry##*/}" != lost+found ] || continue
    # Looked at last, as another submission may be making the root just now.
    [ ! -e "$root/format" ]
    return
  done
  return 1
}

create_root() {
  open_root
  [ ! -s "$root/format" ] || [ ! -d "$root/claims" ] || [ ! -d "$root/packs" ] || [ ! -d "$root/jobs" ] || return 0
  ! is_foreign_root || fail "$root holds other files, and sortie needs a folder of its own." "Set root = \"$root/sortie\"."
  mkdir -p "$root" && echo "$format" >"$root/format" && mkdir -p "$root/packs" "$root/jobs" "$root/claims" || cannot_write
}

# A disk that is not mounted must not pass for one on which a job has left nothing.
need_root() {
  open_root
  [ -d "$root/claims" ] ||
    fail "$root is not there." "If its disk is down, try later. If it is gone for good, use sortie gc --force."
}
