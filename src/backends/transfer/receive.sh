# shellcheck shell=sh disable=SC2154,SC2094
# The target's side. Files wait under $waiting, in $partial, until the client has compared their digests. Needs common.sh.

cannot_store() { fail "cannot write to $base: $(printf %s "$1" | head -n 1)" "Check its space and its permissions."; }

# make_base MODE
make_base() {
  [ -d "$base" ] || said=$({ mkdir -p "$(dirname "$base")" && mkdir -m "$1" "$base"; } 2>&1) || [ -d "$base" ] ||
    cannot_store "$said"
  enter_base
}

# keep_waiting NAME...: removes what earlier tries left, but for these stages, and tells how far each has come.
keep_waiting() {
  [ ! -L "$partial" ] && [ ! -L "$waiting" ] || fail "$base/$partial is a link, or holds one." "Remove it."
  for stage in "$waiting"/*; do
    case " $* " in
      *" ${stage##*/} "*) find "$stage" -type f -exec stat "$stat_flag" "$stat_format" {} + ;;
      *) [ ! -e "$stage" ] || rm -rf "$stage" ;;
    esac
  done
  return 0
}

# open_stage NAME FOLDER...
open_stage() {
  stage=$waiting/$1 && shift
  said=$({ mkdir -p "$partial" && { [ -d "$waiting" ] || mkdir -m 700 "$waiting" || [ -d "$waiting" ]; } &&
    mkdir -p "$stage" && cd "$stage" && each 'mkdir -p' "$@"; } 2>&1) || cannot_store "$said"
  cd "$stage" || exit
}

receive_batch() {
  said=$(tar -xpof - 2>&1) || {
    cd "$base" && rm -rf "$stage"
    cannot_store "$said"
  }
}

# Stores descriptor 6 in the file on 8, and prints that file from 7 as it grows. That costs less than tee, and shows what the disk has.
store_and_follow() {
  { said=$(cat 2>&1 >&8) || mark failed "${said##*: }" >&4; } <&6 >/dev/null &
  writer=$!
  while cat <&7 && kill -0 "$writer" 2>/dev/null; do sleep 0.2 2>/dev/null || sleep 1; done
  wait
  cat <&7
}

# receive_file PATH OFFSET. It writes at the offset and does not append, so a try that was cut off and still runs does no harm.
receive_file() {
  prefer_openssl
  [ ! -e "$1" ] || if [ "$2" -eq 0 ]; then rm -f "$1"; else chmod u+w "$1"; fi
  said=$(touch "$1" 2>&1) || cannot_store "$said"
  { found=$({
    # The first cuts the file off at the offset, and the second moves there.
    [ "$2" -eq 0 ] || dd of="$1" bs=1048576 seek=$(($2 / 1048576)) count=0 </dev/null 2>/dev/null
    [ "$2" -eq 0 ] || dd bs=1048576 skip=$(($2 / 1048576)) count=0 <&8 2>/dev/null
    store_and_follow
  } 7<"$1" 8<>"$1" | sha256); } 4>&1 6<&0
  mark digest "${found%% *}"
}

# tell_if_extends STAGED PATH BYTES: whether the staged file starts with all of the target's present one.
tell_if_extends() {
  [ "$(head -c "$3" <"$1" | sha256)" != "$(sha256 <"$base/$2")" ] || mark extends
}

# set_time PATH SECONDS FRACTION, with SECONDS as YYYY-MM-DDThh:mm:ss. busybox takes no fraction.
set_time() {
  [ -n "$has_fractions" ] || case $(touch --help 2>&1) in *BusyBox*) has_fractions=no ;; *) has_fractions=yes ;; esac
  [ "$has_fractions" = no ] || ! touch -h -d "$2.$3Z" "$1" || return 0
  touch -h -d "${2%T*} ${2#*T}" "$1" || touch -h -t "$(echo "${2%:*}.${2##*:}" | tr -d :T-)" "$1"
} 2>/dev/null
has_fractions=

# is_real FOLDER: a link on the way could lead anywhere, so none is followed. Sets $obstacle.
is_real() {
  obstacle='' up=$1
  while [ "$up" != . ]; do
    [ ! -L "$up" ] && [ -d "$up" ] || obstacle=$up
    up=${up%/*}
  done
  [ -z "$obstacle" ]
}

# make_folder PATH MODE NUMBER
make_folder() {
  ! is_real "${1%/*}" || [ -e "$1" ] || [ -L "$1" ] || said=$(mkdir -m "$2" "$1" 2>&1) || [ -d "$1" ] || cannot_store "$said"
  is_real "$1" || mark blocked "$3"
}

# adjust PATH MODE SECONDS FRACTION. Without a MODE, it keeps its own. Only its owner can do this.
adjust() {
  is_real "${1%/*}" && [ ! -L "$1" ] && [ -e "$1" ] || return 0
  [ -z "$2" ] || chmod "$2" "$1" 2>/dev/null
  set_time "$1" "$3" "$4"
  return 0
}

# make_way RULE PATH: for a file that is there, RULE says to `r`eplace it, `k`eep it under another name, or `s`top.
make_way() {
  if [ -n "$obstacle" ]; then
    mark blocked "$number" path && printf %s "${obstacle#./}" && return 1
  elif [ ! -e "$2" ] && [ ! -L "$2" ]; then
    return 0
  elif [ -d "$2" ] && [ ! -L "$2" ]; then
    mark blocked "$number" folder && return 1
  elif [ "$1" = s ]; then
    mark blocked "$number" case && return 1
  elif [ "$1" = k ] && [ -f "$2" ]; then
    suffix=.edited count=1
    while [ -e "$2$suffix" ] || [ -L "$2$suffix" ]; do count=$((count + 1)) && suffix=.edited.$count; done
    said=$(mv "$2" "$2$suffix" 2>&1) || cannot_store "$said"
    mark aside "$number" "$suffix"
  elif [ -L "$2" ]; then
    rm -f "$2"
  fi
}

# place FROM TO WORD...: moves files from a stage's folder to the target's. A WORD is NUMBER/RULE/NAME.
place() {
  from=$1 to=$2 && shift 2
  is_real "$to"
  for word do
    shift
    number=${word%%/*} name=${word##*/} rule=${word#*/}
    ! make_way "${rule%%/*}" "$to/$name" || set -- "$@" "$from/$name"
  done
  [ $# -eq 0 ] || said=$(mv -f "$@" "$to/" 2>&1) || cannot_store "$said"
}

# make_link TEXT PATH SECONDS FRACTION. On a disk that ignores case, another link may have its name.
make_link() {
  [ ! -L "$2" ] || return 0
  said=$(ln -s -- "$1" "$2" 2>&1) || cannot_store "$said"
  set_time "$2" "$3" "$4"
}
