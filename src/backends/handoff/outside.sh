# shellcheck shell=sh disable=SC2154,SC2086
# Looks for what the job in $dir has written outside its folder. $log and $checkpoint are patterns of paths.

cd "$dir/work/$prefix" && [ -e "$dir/launched" ] && own=$(cd -P "$dir/../.." && pwd) || exit 0
limit='timeout 10'
$limit true 2>/dev/null || limit=

# first_written PLACE PATTERN: prints a file, or `!` if the place is too large to search.
first_written() {
  { $limit find -H "$1" \( -path "$own" -o -path "${dir%/jobs/*}" -o -name wandb -o -name __pycache__ \) -prune -o -type f -newer "$dir/launched" -print ||
    [ $? -lt 124 ] || echo '!'; } 2>/dev/null | LC_ALL=C log=$log wanted=$2 awk '
    $0 == "!" || (tolower($0) ~ ENVIRON["wanted"] && tolower($0) !~ ENVIRON["log"]) { print; exit }'
}

tell() { mark "$1" && printf %s "$2" && exit; }

# through_links NAME...: the job's own `links` were there when it ran, so one that leads nowhere is out of sight from here.
through_links() {
  for name do [ -e "./$name" ] || tell unsearched "$name"; done
  find . \( -name .git -o -name .venv -o -name .pixi -o -name node_modules -o -name wandb \) -prune -o -type l -print | while IFS= read -r link; do
    if [ -d "$link" ]; then
      case $(cd -P "$link" && pwd) in "$own"/*) continue ;; esac
    else
      case $(find -H "$link" -newer "$dir/launched" 2>/dev/null):$(readlink "$link") in :* | *:[!/]*) continue ;; esac
    fi
    found=$(first_written "$link" .)
    case $found in '') ;; '!') tell unsearched "${link#./}" ;; *) tell written "${found#./}" ;; esac
  done
}

# at_path PATH: one that is too large to search is taken for a data set.
at_path() {
  case $1 in / | /tmp | /dev* | /proc* | /sys* | /usr*) ;; /*)
    found=$(first_written "$1" "$checkpoint")
    [ "${found:-!}" = '!' ] || tell written "$found"
    ;;
  esac
}
