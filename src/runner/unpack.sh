# shellcheck shell=sh disable=SC2154,SC2119,SC2120
# Unpacks a job's files. Needs $dir.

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
