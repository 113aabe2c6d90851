# shellcheck shell=sh disable=SC2154,SC2119,SC2120
# A job's files: unpacking them, and telling what the job wrote. Needs $dir, and job.sh.

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

# unpack FOLDER: applies the job's packs, in order.
unpack() (
  rm -rf "$1" && mkdir -p "$1" && cd "$1" || exit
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
      *.tgz) tar -xzof - <"$pack" ;;
      *) tar -xof - <"$pack" ;;
    esac || exit
  done <"$dir/packs/order"
)

# describe FIND_ARGUMENT...: one line "MODE|SIZE|MTIME|STAMP|PATH" for each file and link.
# No path holds "//", so that ends a record here, and "//n" stands for a newline in a name.
describe() {
  if stat -c %s / >/dev/null 2>&1; then
    find "$@" \( -type f -o -type l \) -exec stat -c '%f|%s|%Y|%i %y %z|%n//' {} +
  else
    find "$@" \( -type f -o -type l \) -exec stat -f '%Xp|%z|%m|%i %Fm %Fc|%N//' {} +
  fi | LC_ALL=C awk '{ line = line $0; if (sub("//$", "", line)) { print line; line = "" } else line = line "//n" }'
}

list_all() (
  cd "$dir/work/$prefix" || exit
  describe . \( -name .git -o -name .venv -o -name .pixi -o -name .tox -o -name node_modules -o -name .cache \
    -o -name __pycache__ -o -name .mypy_cache -o -name .pytest_cache -o -name .ruff_cache \) -prune -o
)

list_existing() {
  for start do
    shift
    if [ -e "$start" ] || [ -L "$start" ]; then set -- "$@" "$start"; fi
  done
  [ $# -eq 0 ] || describe "$@"
}

list_outputs() (
  case $outputs in
    named) cd "$dir/work/$prefix" && list_named_outputs ;;
    changed)
      [ -e "$dir/before" ] || exit 0
      list_all | before=$dir/before LC_ALL=C awk '
        BEGIN { while ((getline line <ENVIRON["before"]) > 0) unchanged[line] }
        !($0 in unchanged)'
      ;;
  esac
)
