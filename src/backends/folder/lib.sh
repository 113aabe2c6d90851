# shellcheck shell=sh disable=SC2154,SC2034
# Shared by the scripts that work on a cluster's root folder. Needs $format and $access.

# While these are set, `bash -c` reads ~/.bashrc, here and in a job. That may print, or exec another shell.
unset SSH_CLIENT SSH2_CLIENT
# As it was before any load_login.
first_path=$PATH

# fail CAUSE [FIX]
fail() {
  printf '%s\n' "$1" >&2
  [ -z "${2-}" ] || printf 'fix: %s\n' "$2" >&2
  exit 1
}

# Makes $root absolute, and refuses a root that a newer sortie has laid out. One that exists is mended and closed.
open_root() {
  case $root in /*) ;; *) root=$HOME/$root ;; esac
  found=$format
  [ ! -s "$root/format" ] || read -r found <"$root/format"
  [ "$found" = "$format" ] || fail "$root has format $found, and this sortie knows only $format." "Upgrade sortie."
  is_own_root || return 0
  # An earlier job's settings must not close a root that has been shared since.
  [ "$access" != owner ] || [ -e "$root/shared" ] || chmod go-rwx "$root" 2>/dev/null
  lay_out_root 2>/dev/null
  return 0
}

# A purge takes old files and empty folders, so any of these may have gone.
lay_out_root() {
  [ -s "$root/format" ] || echo "$format" >"$root/format" || return
  [ -d "$root/claims" ] && [ -d "$root/packs" ] && [ -d "$root/jobs" ] || mkdir -p "$root/packs" "$root/jobs" "$root/claims"
}

cannot_write() {
  fail "cannot write to $root." "Free some space there (sortie gc), or set another root for this cluster."
}

# Whether sortie has made $root. Without `format`, that shows in the names of what is left.
is_own_root() {
  [ ! -s "$root/format" ] || return 0
  [ ! -d "$root/claims" ] || [ ! -d "$root/packs" ] || return 0
  for entry in "$root"/jobs/* "$root"/claims/* "$root"/packs/* "$root"/envs/*; do
    [ ! -e "$entry" ] || { ! is_foreign_root; return; }
  done
  return 1
}

# gc removes things under the root, so sortie takes no folder that has other uses.
is_foreign_root() {
  [ ! -d "$root/claims" ] || [ ! -d "$root/packs" ] || return 1
  job_name='[a-z][a-z0-9-]*-[b-z2-9]{6}(-shard[0-9]+|-e[0-9]+)?([.].*)?'
  (cd "$root" && find . -mindepth 1 -maxdepth 2 -name lost+found -prune -o -print) 2>/dev/null |
    LC_ALL=C grep -Eqvx "[.]/(shared|incoming-$job_name(/.*)?|(jobs|claims|load|staged)(/$job_name)?|(packs|envs|images|git)(/[0-9a-f]{16,64}([.][a-z]{3})?)?|incoming(/.*[.][0-9]+)?|secrets(/.*[.]sh)?)" ||
    return 1
  # Looked at last, as another submission may be making the root just now.
  [ ! -e "$root/format" ]
}

# Lets in those whom $access names. A volume is left as Kubernetes has set it up for pods of any uid.
set_root_access() {
  case $access in
    owner)
      chmod go-rwx "$root" 2>/dev/null || [ -z "$(find "$root/." -prune \( -perm -010 -o -perm -001 \))" ] ||
        fail "others can enter $root, and you cannot change that." \
          "Set a root of your own, or root_access = \"group\" to share this one."
      [ ! -e "$root/shared" ] || rm -f "$root/shared"
      ;;
    group) chmod g+rx,o-rwx "$root" 2>/dev/null; touch "$root/shared" 2>/dev/null ;;
    all) chmod go+rx "$root" 2>/dev/null; touch "$root/shared" 2>/dev/null ;;
  esac
  return 0
}

create_root() {
  # Once is enough for chmod.
  wanted=$access access=
  open_root
  access=$wanted
  if [ ! -s "$root/format" ]; then
    ! is_foreign_root || fail "$root holds other files, and sortie needs a folder of its own." "Set root = \"$root/sortie\"."
    mkdir -p "$root" || cannot_write
  fi
  set_root_access
  lay_out_root || cannot_write
}

# A disk that is not mounted must not pass for one on which a job has left nothing.
need_root() {
  open_root
  [ -d "$root/claims" ] ||
    fail "$root is not there." "If its disk is down, try later. If it is gone for good, use sortie gc --force."
}
