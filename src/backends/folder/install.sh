# shellcheck shell=sh disable=SC2154,SC2086,SC1091
# After receive.sh: gives job $id its $packs, its $workdir or its $commit, and moves its folder into place.
# It ends early, with a mark that says why, if the client has more to do first.

dir=$root/jobs/$id
new=$incoming/job

# Other submissions may be putting the same pack in its place, which on a network disk fails a reader.
copy_pack() {
  for _ in 1 2 3 4 5 6 7 8; do cp "$root/packs/$1" "$new/packs/" 2>/dev/null && return; done
  cp "$root/packs/$1" "$new/packs/"
}

# A job links the packs that it needs, so a pack with no other link is unused.
link_packs() {
  (cd "$root/packs" && ln $packs "$new/packs/") 2>/dev/null && return
  for pack in $packs; do
    if [ ! -e "$root/packs/$pack" ]; then
      mark missing
      exit 0
    fi
    [ -e "$new/packs/$pack" ] || copy_pack "$pack" || cannot_write
  done
}

# The job keeps this very image, even if a link to it moves. A hard link also outlasts its removal.
link_image() {
  [ -e "$image_file" ] || fail "there is no image $image_file." "Check image."
  . "$new/unpack.sh"
  case $image_file in "$root"/images/*) is_converted=yes ;; *) is_converted= ;; esac
  image_file=$(readlink -f "$image_file")
  image_was=$(image_identity "$image_file")
  if [ -n "$is_converted" ]; then
    # It is kept young, so its time says nothing of its content, and its inode may be an earlier version's. Its header has a UUID.
    touch -c "$image_file"
    image_was="${image_was% *} 0" image_header=$(head -c 128 "$image_file" | cksum)
  fi
  ln "$image_file" "$new/image" 2>/dev/null || ln -s "$image_file" "$new/image" || cannot_write
  printf "image_was='%s' image_header='%s' image_file='%s'\n" "$image_was" "${image_header-}" \
    "$(printf '%s\n' "$image_file" | sed "s/'/'\\\\''/g")" >"$new/image.sh" || cannot_write
}

if [ ! -d "$dir" ]; then
  [ -z "$packs" ] || link_packs
  # A link has its file's age, and sites purge by age.
  touch -c "$root/format" "$root"/secrets/*.sh "$new"/packs/* 2>/dev/null
  if [ -n "$workdir" ]; then
    case $workdir in /*) ;; *) workdir=$HOME/$workdir ;; esac
    [ -d "$workdir" ] || fail "there is no folder $workdir." "Check workdir."
    ln -s "$workdir" "$new/work" || cannot_write
  fi
  [ -z "${image_file-}" ] || link_image
  if [ -n "$commit" ]; then
    command -v git >/dev/null || load_login
    echo "$repository $commit" >"$new/checkout" && mkdir "$new/work" || cannot_write
    (. "$new/unpack.sh" && cd "$new/work" && check_out "$root" "$new/checkout") || fail "could not check out $commit in $root."
  fi
  mv "$new" "$dir" || cannot_write
fi

if [ -n "$environment" ] && ! (. "$dir/unpack.sh" && . "$dir/environment.sh" && { has_build || find_build; }); then
  mark unprepared
  exit 0
fi
mark installed
