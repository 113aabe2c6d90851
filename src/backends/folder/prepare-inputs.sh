# shellcheck shell=sh disable=SC2154,SC2016,SC2097,SC2098
# Works out which of the project's files went into $build. Runs in its copy of them, $top.

# Settings and lists of packages, as against code.
setting_names='[.](txt|in|pip|toml|cfg|conf|zip|tar[.]gz)$'

list_states() {
  if [ -f .git/HEAD ]; then set -- ./.git/HEAD; fi
  stat_files '%X/%Y/%s/%h/%i %n' '%a/%m/%z/%l/%i %N' . "$@" -name .git -prune -o -type f
}

# Before the build: sets each file's access time back, so that reading it shows.
watch_sources() {
  list_sources . >"$build/sources" && echo probe >"$build/probe" || return
  TZ=UTC0 find . "$build/probe" -type f -exec touch -a -t "$(TZ=UTC+1 date +%Y%m%d%H%M)" {} + || return
  list_states >"$build/unread" || return
  # Many shared disks keep no access times, and on some a copy is made without reading.
  probed=$(stat_files %X %a "$build/probe") && cp "$build/probe" "$build/probe.copy" || return
  sees_reads=yes
  [ "$probed" != "$(stat_files %X %a "$build/probe")" ] || sees_reads=
  rm -f "$build/probe" "$build/probe.copy"
}

# lacking FILE: the lines of stdin that FILE does not have.
lacking() { known=$1 LC_ALL=C awk 'BEGIN { while ((getline line <ENVIRON["known"]) > 0) known[line] } !($0 in known)'; }

# What the build made, outside the folders that package managers fill.
list_made() {
  cut -c 67- "$build/sources" >"$build/made" || return
  find . -type d \( -name .git -o -name .pixi -o -name node_modules -o -name __pycache__ -o -name '*.egg-info' \) -prune -o \
    -type d -exec sh -c '[ -e "$1/pyvenv.cfg" ] || [ -d "$1/conda-meta" ]' sh {} \; -prune -o ! -type d -print |
    lacking "$build/made" | grep -Ev "$manifest_names"
  true
}

# Prints the source folders of the project's editable installs, and "?" for an install that is not that simple.
list_editables() {
  printf '%s\n' "$site_folders" | while IFS= read -r site; do
    for file in "$site"/*.pth "$site"/*.py "$site"/*.egg-link; do
      [ -f "$file" ] || continue
      site=$top${site#.} top=$top LC_ALL=C awk '
        BEGIN { top = ENVIRON["top"] }
        index($0 "/", top "/") == 1 { if (index($0, ENVIRON["site"]) != 1) print substr($0, length(top) + 1); next }
        /^MAPPING/ {
          for (count = split($0, part, "\047"); count > 4; count -= 4) {
            name = "/" part[count - 3]
            gsub("[.]", "/", name)
            path = part[count - 1]
            if (index(path "/", top "/") != 1) continue
            path = substr(path, length(top) + 1)
            keep = length(path) - length(name)
            print (substr(path, keep + 1) == name ? substr(path, 1, keep) : "?")
          }
          next
        }
        !/^NAMESPACES/ && (index($0, top "/") || index($0, top "\047")) { print "?" }' "$file"
    done
  done | LC_ALL=C sort -u
}

# Whether a folder of the project was installed as a plain package, which is a copy of its code.
has_plain_install() {
  printf '%s\n' "$site_folders" | while IFS= read -r site; do
    grep -hs '"dir_info"' "$site"/*.dist-info/direct_url.json
  done | grep -Eqv '"editable": *true'
}

# The sources that the build read, changed, linked to or names, and the package managers' files.
list_used() {
  list_states >"$build/used.states" || return
  lacking "$build/used.states" <"$build/unread" | cut -d ' ' -f 2-
  rm -f "$build/used.states"
  find . -name .git -prune -o -name site-packages -prune -o -type l -print | lacking "$build/made" |
    while IFS= read -r link; do readlink -f "$link"; done |
    top=$top recipe=$recipe prefix=$prefix sources=$build/sources settings=$setting_names sees_reads=$sees_reads LC_ALL=C awk '
      # A script that the command names may name further files.
      function note_names(text, word, count, path, line) {
        for (count = split(text, word, "[ \t\n\"\047;&|<>()=]+"); count > 0; count--) {
          if (!ENVIRON["sees_reads"] && word[count] ~ "^git([+]file:.*)?$") named["./.git/HEAD"]
          sub("^([.]|[$][{]?PWD[}]?)/", "", word[count])
          path = "./" ENVIRON["prefix"] (ENVIRON["prefix"] ~ "[^/]$" ? "/" : "") word[count]
          if (path in named) continue
          named[path]
          if (path ~ "[.]sh$") while ((getline line <path) > 0) note_names(line)
        }
      }
      index($0 "/", ENVIRON["top"] "/") == 1 { linked["." substr($0, length(ENVIRON["top"]) + 1)] }
      END {
        note_names(ENVIRON["recipe"])
        while ((getline path <ENVIRON["sources"]) > 0) {
          above = path = substr(path, 67)
          while (!(above in linked) && sub("/[^/]*$", "", above)) continue
          if (above in linked || path in named || !ENVIRON["sees_reads"] && path ~ ENVIRON["settings"]) print path
        }
      }'
}

# After the build: writes its `used`, `scope`, `interpreters`, `python-path` and `generated`.
note_inputs() {
  made=$(list_made) && list_used >"$build/used" || return
  site_folders=$(find . -type d -name site-packages -prune -print -o -name node_modules -prune)
  for python in "$copy/.venv/bin/python" "$top"/*/bin/python; do
    [ ! -L "$python" ] || printf '%s\n' "$python"
  done >"$build/interpreters" || return
  list_editables >"$build/editables" && { grep -vx '?' "$build/editables" || true; } >"$build/python-path" || return
  # A build may put an extension or a version file among an editable package's sources.
  printf '%s\n' "$made" | grep -E '\.(py|so|dylib)$' | while IFS= read -r file; do
    case $file in */build/*) ;; *) [ ! -s "$build/python-path" ] || printf '%s\n' "$file" ;; esac
  done >"$build/generated" || return

  scope=used
  # A build that reads code would also have read a new file beside it.
  if grep -Eiqv -e "$manifest_names" -e "$setting_names" -e '/(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|[.]gitignore)[^/]*$' \
    -e '[.]sh$' "$build/used"; then scope=names; fi
  # So would one that makes more than packages, whatever it read.
  [ -z "$made" ] || ! grep -Eqv "$manifest_names" "$build/used" || scope=names
  # Without access times, only a build that did nothing but install packages is known to be free of the project's code.
  if [ -z "$sees_reads" ]; then
    if printf %s "$made" | grep -qv '/_\{0,2\}version_\{0,2\}\.py$' || has_plain_install; then scope=all; fi
    [ -n "$site_folders" ] || [ -d "$copy/node_modules" ] || scope=all
  fi
  # sha256sum starts a line with a backslash where it has escaped the name.
  if grep -qx '?' "$build/editables" || grep -q '^[\\]' "$build/sources"; then scope=all; fi
  rm -f "$build/editables"
  echo "$scope" >"$build/scope" || return

  # For a job that sets PYTHONPATH itself.
  [ ! -s "$build/python-path" ] || printf '%s\n' "$site_folders" | while IFS= read -r site; do
    echo 'import os, sys; sys.path.extend(filter(None, os.environ.get("SORTIE_PYTHON_PATH", "").split(":")))' >"$site/00-sortie.pth" || exit
  done
}

# Later jobs may have other versions of the files that the build did not use, so none must be found here.
remove_unused_sources() {
  [ "$scope" != all ] || return 0
  cut -c 67- "$build/sources" | lacking "$build/used" | grep -Ev "$manifest_names" |
    while IFS= read -r file; do [ -L "$file" ] || printf '%s\n' "$file"; done >"$build/made" || return
  tr '\n' '\000' <"$build/made" | xargs -0 rm -f -- || return
  rm -rf "$top/.git"
  # An empty folder would pass for a Python package, and so would one that holds only bytecode.
  LC_ALL=C awk '{ while (sub("/[^/]*$", "") && $0 != ".") print $0 "\n" $0 "/__pycache__" }' "$build/made" | LC_ALL=C sort -ru |
    while IFS= read -r folder; do
      case $folder in
        */__pycache__) [ ! -d "$folder" ] || rm -rf "$folder" ;;
        */src) ;;
        *) [ "$top${folder#.}" = "$copy" ] || rmdir "$folder" 2>/dev/null ;;
      esac
    done
  return 0
}
