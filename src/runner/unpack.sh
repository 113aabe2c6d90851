# shellcheck shell=sh disable=SC2154,SC2119,SC2120,SC2016,SC1091
# Unpacks a job's files, in a way that outlasts a purge of scratch. Needs $dir. The client puts digest.sh before this.

# stat_files GNU_FORMAT BSD_FORMAT FIND_ARGUMENT...
stat_files() (
  if stat -c %s / >/dev/null 2>&1; then option=-c layout=$1; else option=-f layout=$2; fi
  shift 2
  find "$@" -exec stat "$option" "$layout" {} +
)

# unpack FOLDER [WRITTEN]: makes a copy of the job's snapshot or commit, older than all that the job has put in WRITTEN.
unpack() (
  rm -rf "$1" && mkdir -p "$1" && cd "$1" || exit
  if [ -e "$dir/checkout" ]; then check_out "${dir%/jobs/*}" "$dir/checkout"; else apply_packs; fi || exit
  renew_times
  [ ! -d "${2-}" ] || date_back . "$2"
)

# date_back FOLDER WRITTEN: makes the files of one folder older than all in the other, but for those edited since.
date_back() (
  cd "$1" && find . -type f -print0 | move_times_to "$(latest_time "$2")" || exit
  [ -z "${has_edits-}" ] || { cd "./$prefix" && date_edits; } 2>/dev/null || true
)

# check_out ROOT CHECKOUT_FILE: each job has a checkout of its own, which borrows the project's objects.
check_out() {
  read -r repository commit <"$2" && git init -q . || return
  repository=$1/git/$repository
  printf '%s\n' "$repository/objects" >.git/objects/info/alternates
  [ ! -s "$repository/shallow" ] || cp "$repository/shallow" .git/
  # Without its empty folders, which a purge takes, git would not know the repository.
  true >.git/refs/.keep
  git -c core.hooksPath=/dev/null checkout -q --detach "$commit"
}

# untar OPTIONS: tar fails if it cannot set a time, which sshfs cannot for a link that leads nowhere.
untar() {
  said=$(LC_ALL=C tar "$1" - 2>&1) && return
  printf '%s\n' "$said" | grep -v -e ': Cannot utime: ' -e ': Exiting with failure status' >&2 && return 1
  case $said in *'Exiting with failure status'*) ;; *) return 1 ;; esac
}

apply_packs() (
  while read -r name; do
    pack=$dir/packs/$name
    digest=$(sha256 <"$pack") || exit
    if [ "${digest%% *}" != "${name%.*}" ]; then
      # Without its shared copy, the next submission uploads it afresh.
      rm -f "$dir/../../packs/$name"
      echo "$pack is damaged; submit the job again" >&2
      exit 1
    fi
    case $name in
      *.del) xargs -0 rm -rf -- <"$pack" ;;
      *.tgz) untar -xzof <"$pack" ;;
      *) untar -xof <"$pack" ;;
    esac || exit
  done <"$dir/packs/order"
)

# latest_time [WRITTEN]: 12 hours ago, or the time of that folder's oldest file if that is earlier. A job may resume from
# its newest checkpoint, which must not be one that came with the project. Times over a year old come from archives.
latest_time() {
  { echo $(($(date +%s) - 43200)) && [ -d "${1-}" ] && stat_files %Y %m "$1/" -type f -mtime -365; } | sort -n | sed -n 1p
}

# stamp_of EPOCH: for `touch -t` in UTC.
stamp_of() { date -u -d "@$1" +%Y%m%d%H%M 2>/dev/null || date -u -r "$1" +%Y%m%d%H%M; }

# Sites purge files by age, and make goes by their order. So times that are over 12 hours old move up to that age.
renew_times() {
  find . -mmin +720 ! -type f -exec touch -ch {} + -o -mmin +720 -print | grep -c . >/dev/null || return 0
  find . -type f -mmin +720 -print0 | move_times_to "$(latest_time)"
}

# move_times_to EPOCH: gives files times just before that, a second apart and in their order. NULs end the paths on stdin.
move_times_to() {
  if ! command -v perl >/dev/null; then
    # A process for each distinct time, which is slow only where there are thousands.
    xargs -0 sh -c '[ $# -eq 0 ] || stat -c "%Y %n//" "$@"' sh | touch_commands "$(stamp_of "$1")" | sh
    return
  fi
  LATEST=$1 PERL_BADLANG=0 PERL5OPT='' PERL_UNICODE=0 perl -0ne '
    chomp; push @{$files{(stat)[9]}}, $_;
    END { $time = $ENV{LATEST}; for (sort { $b <=> $a } keys %files) { utime time, --$time, @{$files{$_}} } }'
}

# touch_commands STAMP: reads "MTIME PATH//" records, and prints the commands that renew them. "//n" stands for a newline in a name.
touch_commands() {
  LC_ALL=C awk '{ line = line $0; if (sub("//$", "", line)) { print line; line = "" } else line = line "//n" }' |
    LC_ALL=C sort -rn | LC_ALL=C awk -v stamp="$1" '
    {
      if (NR == 1 || $1 != last) { seconds++; count = 0 }
      # touch takes no epoch times, but a time zone that is ahead moves a time back.
      if (count++ % 200 == 0)
        printf "\nTZ=UTC-%d:%02d:%02d touch -c -t %s", seconds / 3600, seconds / 60 % 60, seconds % 60, stamp
      last = $1
      path = substr($0, index($0, " ") + 1)
      gsub("\047", "\047\"\047\"\047", path)
      gsub("//n", "\n", path)
      printf " \047%s\047", path
    }
    END { print "" }'
}

# image_identity FILE: its inode, size and time.
image_identity() { stat_files '%i %s %Y' '%i %z %m' "$1" -prune; }

# The job's link to an image is as old as the image, so a purge may take it while the image itself stays.
restore_image() (
  [ ! -e "$dir/image" ] && [ -e "$dir/image.sh" ] && . "$dir/image.sh" && [ -e "$image_file" ] || exit 0
  now=$(image_identity "$image_file")
  [ "${now% *}" != "${image_was% *}" ] || ln -sf "$image_file" "$dir/image"
)
